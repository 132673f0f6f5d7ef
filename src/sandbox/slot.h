#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/cell.h"
#include "sandbox/cgroup.h"
#include "sandbox/meter.h"
#include "sandbox/path_map.h"
#include "sandbox/protocol.h"

namespace patchvet {

// All that is fixed when a sandbox is built. One built ahead serves only its own shape.
struct Shape {
  protocol::Build::Role role = protocol::Build::Role::kCommand;
  std::vector<std::string> layers;
  uint64_t memory = 0;
  uint64_t disk = 0;
  uint32_t processes = 0;
  bool on_disk = false;
  bool copy_workspace = false;
  bool no_exec = false;
  bool proxy = false;
  std::vector<uint16_t> forwarded_ports;

  bool operator==(const Shape&) const = default;
};

// The host's hold on one single-use sandbox, from the request to build it to its removal.
class Slot {
 public:
  using Descriptor = protocol::Ready::Descriptor;

  // Returns at once; the launcher builds meanwhile. `channel` is as for protocol::Build.
  static absl::StatusOr<std::unique_ptr<Slot>> Request(Cell& cell, const Shape& shape, int channel);

  // Kills what still runs and waits for it, which takes a few milliseconds.
  ~Slot();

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

  const Shape& shape() const { return shape_; }
  bool process_level() const { return cell_.landlock() != 0; }
  const PathMap& paths() const { return paths_; }  // From the caller's to the run's.
  const std::string& disk_folder() const { return disk_folder_; }
  bool on_disk() const { return !disk_folder_.empty(); }
  bool has_cgroup() const { return cgroup_.has_value(); }
  int socket() const { return socket_.get(); }
  int fd(Descriptor which) const { return fds_[which].get(); }
  void Close(Descriptor which) { fds_[which].Reset(); }

 private:
  Slot(const Cell& cell, Shape shape) : cell_(cell), shape_(std::move(shape)) {}
  absl::Status HoldLayers();

  const Cell& cell_;
  Shape shape_;
  std::vector<UniqueFd> held_layers_;
  PathMap paths_;
  pid_t init_pid_ = 0;
  uint64_t files_ = 0;

  std::vector<UniqueFd> listeners_;
  std::optional<Cgroup> cgroup_;
  bool cgroup_v2_ = false;
  double cpu_before_launch_ = 0;
  std::string disk_folder_;
  UniqueFd socket_;
  std::vector<UniqueFd> fds_;  // Empty until the sandbox is ready.
};

}  // namespace patchvet
