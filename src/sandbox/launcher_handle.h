#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/background.h"
#include "base/child_process.h"
#include "patchvet/sandbox.h"
#include "sandbox/cgroup.h"
#include "sandbox/protocol.h"
#include "sandbox/wire.h"

namespace patchvet {

// One running launcher. Destruction ends all its sandboxes and waits until nothing is left.
class LauncherHandle {
 public:
  static absl::StatusOr<std::shared_ptr<LauncherHandle>> Start(const HostView& view,
                                                               const SandboxOptions& options);
  ~LauncherHandle();

  absl::Status RequestBuild(const protocol::Build& build, std::vector<int> fds) const;
  bool Alive() const;

  // For a cgroup or a scratch folder. The watchdog removes whatever has such a name.
  std::string NewName() { return name_prefix_ + std::to_string(next_name_++); }

  // Whether a run with these limits keeps its files on disk, not in a tmpfs.
  bool UsesDisk(uint64_t memory_limit, uint64_t disk_limit, bool copy_workspace) const;

  const std::optional<CgroupParents>& cgroups() const { return cgroups_; }
  const std::string& scratch_folder() const { return scratch_folder_; }
  const std::string& layer_folder() const { return layer_folder_; }
  const HostView& view() const { return view_; }
  uint32_t landlock() const { return landlock_; }  // Not 0 at the process level.
  bool audited() const { return audited_; }
  const absl::Status& refusal() const { return refusal_; }  // Of namespaces, by the host.
  Sandbox::User owner() const { return owner_; }
  BackgroundQueue& background() { return *background_; }

 private:
  LauncherHandle() = default;
  absl::Status Launch(const protocol::LauncherPlan& plan);
  absl::Status LaunchWithoutNamespaces(protocol::LauncherPlan& plan);

  Sandbox::User owner_;
  std::optional<CgroupParents> cgroups_;
  HostView view_;
  UniqueFd held_image_;
  uint32_t landlock_ = 0;
  bool audited_ = false;
  absl::Status refusal_;
  std::string layer_folder_;
  std::string scratch_folder_;
  std::string name_prefix_;
  std::atomic<uint64_t> next_name_ = 0;
  bool tmpfs_holds_overlay_ = false;
  bool disk_holds_overlay_ = false;
  std::optional<ChildProcess> watchdog_;
  UniqueFd socket_;
  std::optional<BackgroundQueue> background_{std::in_place};
};

// Waits for the launcher's next message, and turns a Failed into an error that says what to do.
absl::StatusOr<wire::Packet> ReceiveFromLauncher(int socket);

}  // namespace patchvet
