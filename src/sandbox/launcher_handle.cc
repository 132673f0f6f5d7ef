#include "sandbox/launcher_handle.h"

#include <linux/landlock.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "embedded/Launcher.h"
#include "sandbox/ecosystem_needs.h"
#include "sandbox/mount_plan.h"
#include "sandbox/syscall_filter.h"

namespace patchvet {
namespace {

constexpr auto kLauncherPatience = std::chrono::seconds(60);

std::string_view Remedy(const protocol::Failed& failed) {
  const auto is_set = [](const char* name, std::string_view value) {
    return Trim(ReadFile(JoinPath("/proc/sys", name)).value_or("")) == value;
  };
  const bool denied = failed.error == EPERM || failed.error == EACCES;
  if (failed.error == ENOSYS) return "Linux 5.12 or later is needed.";
  if (failed.error == EMFILE || failed.error == ETOOMANYREFS)
    return "There are too few descriptors; raise `ulimit -n`, or run fewer jobs at once.";
  if (denied && failed.step == "trace the command") {
    return "The process level needs `ptrace` and `process_vm_readv` on its own children, so it "
           "cannot run under `strace -f`, or with `kernel.yama.ptrace_scope` above 1.";
  }
  if (denied && geteuid() != 0 && is_set("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor restricts user namespaces here; allow them with "
           "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  }
  if (Contains(failed.step, "namespace") && failed.error == ENOSPC) {
    return "No more namespaces are allowed; raise `sysctl user.max_user_namespaces`.";
  }
  if (Contains(failed.step, "namespace") && denied) {
    return is_set("kernel/unprivileged_userns_clone", "0")
               ? "Allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`."
               : "This host forbids user namespaces. In Docker, allow them with `--security-opt "
                 "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
                 "systempaths=unconfined`.";
  }
  if (failed.step == "mount proc" && denied) {
    return "Parts of /proc are masked. In Docker, use `--security-opt systempaths=unconfined`.";
  }
  if (failed.step == "mount overlay") {
    return "Overlays need PATCHVET_HOME on a local file system; --copy-workspace needs none.";
  }
  return "";
}

// Pids mean nothing outside their namespace, so names carry that too. At the process level a name
// is part of the workspace's path, in which the paths of sockets must stay within 108 bytes.
std::string NamespacePrefix(bool process_level) {
  const std::string key = KeyBuilder().Add(ReadLink("/proc/self/ns/pid").value_or("")).Key();
  return process_level ? fmt::format("pv{}-", key.substr(0, 6))
                       : fmt::format("patchvet-{}-", key.substr(0, 8));
}

// Removes what was left when a host was killed together with its watchdog.
void SweepAfterDeadHosts(const std::string& folder, uint32_t owner, const auto& remove) {
  const std::array prefixes = {NamespacePrefix(false), NamespacePrefix(true)};
  for (const std::string& name : ListFolder(folder)) {
    const std::string& prefix = prefixes[name.starts_with(prefixes[0]) ? 0 : 1];
    if (!name.starts_with(prefix)) continue;
    const auto pid = ParseNumber(Split(std::string_view(name).substr(prefix.size()), '-')[0]);
    const std::string path = JoinPath(folder, name);
    struct stat info{};  // In /tmp, other users can make such names too.
    if (pid && kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH &&
        lstat(path.c_str(), &info) == 0 && (info.st_uid == owner || info.st_uid == geteuid())) {
      remove(path);
    }
  }
}

// Whether the host's own rules are the cause, and not something that may pass or be mended.
bool ForbidsNamespaces(const protocol::Failed& failed) {
  constexpr int kErrors[] = {EPERM, EACCES, EINVAL, ENOSPC, ENOSYS, EUSERS};
  constexpr std::string_view kSteps[] = {"create a user namespace", "detach the host's mounts",
                                         "mount proc", "mount tmpfs", "change the root"};
  return std::ranges::count(kErrors, failed.error) > 0 &&
         (std::ranges::count(kSteps, failed.step) > 0 || failed.step.ends_with("id_map") ||
          failed.step.ends_with("/setgroups"));
}

absl::Status StatusOf(const protocol::Failed& failed) {
  const absl::Status cause = SystemError(failed.error, "the sandbox cannot " + failed.step);
  return Unavailable("{}", Trim(fmt::format("{}. {}", Message(cause), Remedy(failed))));
}

absl::StatusOr<uint32_t> LandlockVersion() {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version > 0) return static_cast<uint32_t>(version);
  return Unavailable(
      "the process level needs Landlock: {}",
      errno == EOPNOTSUPP
          ? "add `landlock` to the kernel's `lsm=` boot parameter"
          : "Linux 5.13 or later, and in a container a seccomp profile that allows it");
}

// Runs see this path, so it should be short enough for sockets, and pass through no closed folder.
std::string FolderForRuns(const std::string& otherwise) {
  for (const char* folder : {"/tmp", "/var/tmp"}) {
    struct statvfs info{};
    if (access(folder, W_OK) == 0 && statvfs(folder, &info) == 0 && (info.f_flag & ST_NOEXEC) == 0)
      return folder;
  }
  return otherwise;
}

bool CanBeUpperLayer(const std::string& folder) {
  struct statfs info{};
  return statfs(folder.c_str(), &info) == 0 && info.f_type != OVERLAYFS_SUPER_MAGIC &&
         info.f_type != NFS_SUPER_MAGIC &&
         setxattr(folder.c_str(), "user.patchvet", "y", 1, 0) == 0;
}

}  // namespace

absl::StatusOr<wire::Packet> ReceiveFromLauncher(int socket) {
  if (!WaitReadable(socket, kLauncherPatience)) return Unavailable("the sandbox does not answer");
  std::optional<wire::Packet> packet = wire::Receive(socket);
  if (!packet && errno == EMFILE) return StatusOf({"pass descriptors to the host", EMFILE});
  if (!packet) return Unavailable("the sandbox ended unexpectedly");
  if (const auto failed = packet->As<protocol::Failed>()) return StatusOf(*failed);
  return *std::move(packet);
}

absl::StatusOr<std::shared_ptr<LauncherHandle>> LauncherHandle::Start(
    const HostView& view, const SandboxOptions& options) {
  std::shared_ptr<LauncherHandle> launcher(new LauncherHandle);
  ASSIGN_OR_RETURN(launcher->owner_, Sandbox::Owner());
  if (options.use_cgroups) {
    ASSIGN_OR_RETURN(launcher->cgroups_, CgroupParents::Find(options.cgroup));
  }
  ASSIGN_OR_RETURN(launcher->layer_folder_, RealPath(options.layer_folder));
  ASSIGN_OR_RETURN(launcher->scratch_folder_, RealPath(options.scratch_folder));
  launcher->disk_holds_overlay_ = CanBeUpperLayer(launcher->scratch_folder_);
  launcher->name_prefix_ =
      fmt::format("{}{}-{}-", NamespacePrefix(/*process_level=*/false), getpid(), RandomHex(4));
  launcher->view_ = view;
  if (IsWithin(view.rootfs, launcher->layer_folder_)) {
    // The cache evicts no layer that is locked.
    const std::string layer(Split(RelativePath(view.rootfs, launcher->layer_folder_), '/')[0]);
    launcher->held_image_.Reset(
        open(JoinPath(launcher->layer_folder_, layer).c_str(), O_RDONLY | O_CLOEXEC));
    flock(launcher->held_image_.get(), LOCK_SH | LOCK_NB);
  }

  ASSIGN_OR_RETURN(SyscallFilter filter, GetSyscallFilter());
  protocol::LauncherPlan plan{.uid = launcher->owner_.uid,
                              .gid = launcher->owner_.gid,
                              .layer_folder = launcher->layer_folder_,
                              .scratch_folder = launcher->scratch_folder_,
                              .report_pipe = std::string(kSandboxReportPipe),
                              .name_prefix = launcher->name_prefix_,
                              .workspace = view.workspace,
                              .filter = std::move(filter.program),
                              .forbidden_calls = std::move(filter.forbidden_calls)};
  if (launcher->cgroups_) plan.cgroup_parents = launcher->cgroups_->Distinct();
  ASSIGN_OR_RETURN(plan.mounts, PlanMounts(view));
  const absl::Status launched = options.process_level ? absl::OkStatus() : launcher->Launch(plan);
  if (launcher->refusal_.ok()) RETURN_IF_ERROR(launched);
  if (options.process_level || !launched.ok()) {
    const absl::Status status = launcher->LaunchWithoutNamespaces(plan);
    if (!status.ok())
      return launched.ok()
                 ? status
                 : Unavailable(
                       "neither level of isolation can start. With namespaces, {} Without them, {}",
                       Message(launched), Message(status));
  }

  launcher->background().Add(
      [parents = plan.cgroup_parents, scratch = plan.scratch_folder, owner = plan.uid] {
        for (const std::string& parent : parents) {
          SweepAfterDeadHosts(parent, owner, [](const std::string& path) { rmdir(path.c_str()); });
        }
        SweepAfterDeadHosts(scratch, owner,
                            [](const std::string& path) { RemoveTree(path).IgnoreError(); });
      });
  return launcher;
}

absl::Status LauncherHandle::LaunchWithoutNamespaces(protocol::LauncherPlan& plan) {
  if (!view_.rootfs.empty()) return Unavailable("a base image cannot be mounted");
  ASSIGN_OR_RETURN(landlock_, LandlockVersion());
  ASSIGN_OR_RETURN(scratch_folder_, RealPath(FolderForRuns(scratch_folder_)));
  ASSIGN_OR_RETURN(plan.process_filter, BuildProcessFilter(landlock_));
  name_prefix_ =
      fmt::format("{}{}-{}", NamespacePrefix(/*process_level=*/true), getpid(), RandomHex(3));
  plan.name_prefix = name_prefix_;
  plan.landlock = landlock_;
  plan.files_with_paths = AllEcosystemNeeds().files_with_paths;
  plan.cache_entries = AllEcosystemNeeds().cache_entries;
  plan.package_groups = AllEcosystemNeeds().package_groups;
  plan.scratch_folder = scratch_folder_;
  NameUserAndHost(plan.mounts, owner_);
  plan.mounts = LeaveOut(std::move(plan.mounts), {view_.workspace, layer_folder_, scratch_folder_});
  return Launch(plan);
}

absl::Status LauncherHandle::Launch(const protocol::LauncherPlan& plan) {
  ASSIGN_OR_RETURN(const UniqueFd program,
                   SealedMemoryFile("patchvet-launcher", embedded::Launcher(), true));
  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_SEQPACKET));
  const UniqueFd own_pidfd(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!own_pidfd) return ErrnoError("the sandbox needs Linux 5.12 or later: pidfd_open");
  auto watchdog =
      ChildProcess::Start({.argv = {"patchvet-launcher"},
                           .descriptors = {-1, -1, -1, sockets.theirs.get(), own_pidfd.get()},
                           .executable = program.get()});
  if (!watchdog.ok()) return Unavailable("{}", Message(watchdog.status()));
  watchdog_.emplace(*std::move(watchdog));
  socket_ = std::move(sockets.ours);
  sockets.theirs.Reset();

  if (!wire::Send(socket_.get(), plan)) return ErrnoError("cannot reach the sandbox's launcher");
  if (!WaitReadable(socket_.get(), kLauncherPatience))
    return Unavailable("the sandbox does not answer");
  const wire::Packet answer = wire::Receive(socket_.get()).value_or(wire::Packet());
  if (const auto failed = answer.As<protocol::Failed>()) {
    if (plan.landlock == 0 && ForbidsNamespaces(*failed)) refusal_ = StatusOf(*failed);
    return StatusOf(*failed);
  }
  const auto ready = answer.As<protocol::LauncherReady>();
  if (!ready) return Unavailable("the sandbox ended unexpectedly");
  audited_ = ready->audited;
  tmpfs_holds_overlay_ = ready->tmpfs_holds_overlay;
  return absl::OkStatus();
}

LauncherHandle::~LauncherHandle() {
  background_.reset();
  if (!watchdog_) return;
  shutdown(socket_.get(), SHUT_RDWR);
  watchdog_->WaitFor(kLauncherPatience);
}

absl::Status LauncherHandle::RequestBuild(const protocol::Build& build,
                                          std::vector<int> fds) const {
  if (wire::Send(socket_.get(), build, std::move(fds))) return absl::OkStatus();
  return ErrnoError("cannot reach the sandbox's launcher");
}

// The launcher says nothing more on this socket, so anything to read is its end.
bool LauncherHandle::Alive() const { return !WaitReadable(socket_.get(), {}); }

bool LauncherHandle::UsesDisk(uint64_t memory_limit, uint64_t disk_limit,
                              bool copy_workspace) const {
  if (landlock_ != 0) return true;
  // A copy would fill the memory, and root could not add whiteouts to a namespace's tmpfs.
  if (copy_workspace) return disk_holds_overlay_ || view_.throw_away.empty();
  return disk_holds_overlay_ && (disk_limit > memory_limit || !tmpfs_holds_overlay_);
}

}  // namespace patchvet
