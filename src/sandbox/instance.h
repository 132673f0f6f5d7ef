#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/cgroup.h"
#include "sandbox/launcher_handle.h"
#include "sandbox/path_map.h"
#include "sandbox/protocol.h"
#include "sandbox/usage.h"

namespace patchvet {

// All that is fixed when a sandbox is built. One built ahead serves only its own spec.
struct InstanceSpec {
  protocol::Build build;  // Without the fields that name one sandbox's folder and limit.
  uint64_t memory = 0;
  uint32_t processes = 0;
  bool on_disk = false;

  bool operator==(const InstanceSpec&) const = default;
};

// The host's hold on one single-use sandbox, from the request to build it to its removal.
class Instance {
 public:
  using Descriptor = protocol::Ready::Descriptor;

  // Returns at once; the launcher builds meanwhile. `channel` is as for protocol::Build.
  static absl::StatusOr<std::unique_ptr<Instance>> Request(LauncherHandle& launcher,
                                                           const InstanceSpec& spec, int channel);

  // Kills what still runs and waits for it, which takes a few milliseconds.
  ~Instance();

  // False once the cache has replaced a layer that this sandbox was built on.
  bool HasCurrentLayers() const;

  absl::Status AwaitReady();
  // Once it is ready: false if something, such as a cleaner of /tmp, has removed any of them since.
  bool HasAllFiles() const;
  absl::Status Launch(protocol::Launch launch);

  // Starts to end the run. Safe from any thread.
  void Interrupt() const;
  // Returns once every process of the run has ended.
  void Kill() const;

  // The proxy's, then one for each forwarded port.
  std::vector<UniqueFd> TakeListeners() { return std::move(listeners_); }

  // As SandboxedProcess::WrittenFolder, once the run has ended.
  UniqueFd OpenWrittenFolder() const;

  Usage Measure() const;
  DiskUsage MeasureDisk() const;
  uint64_t AnonymousMemory() const;
  v1::Isolation Isolation() const;

  const InstanceSpec& spec() const { return spec_; }
  bool process_level() const { return launcher_.landlock() != 0; }
  const PathMap& paths() const { return paths_; }  // From the caller's to the run's.
  bool on_disk() const { return !disk_folder_.empty(); }
  bool has_cgroup() const { return cgroup_.has_value(); }
  int socket() const { return socket_.get(); }
  int fd(Descriptor which) const { return fds_[which].get(); }
  void Close(Descriptor which) { fds_[which].Reset(); }

 private:
  Instance(const LauncherHandle& launcher, InstanceSpec spec)
      : launcher_(launcher), spec_(std::move(spec)) {}
  absl::Status HoldLayers();

  const LauncherHandle& launcher_;
  InstanceSpec spec_;
  std::vector<UniqueFd> held_layers_;
  PathMap paths_;
  pid_t init_pid_ = 0;
  uint64_t files_ = 0;

  std::vector<UniqueFd> listeners_;
  std::optional<Cgroup> cgroup_;
  double cpu_before_launch_ = 0;
  std::string disk_folder_;
  UniqueFd socket_;
  std::vector<UniqueFd> fds_;  // Empty until the sandbox is ready.
};

}  // namespace patchvet
