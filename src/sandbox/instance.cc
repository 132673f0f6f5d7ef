#include "sandbox/instance.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "base/whiteout.h"
#include "sandbox/ecosystem_needs.h"
#include "sandbox/layered_folder.h"
#include "sandbox/protocol.h"

namespace patchvet {
namespace {

using Role = protocol::Build::Role;

constexpr int kDeepest = 200;

auto Ordered(const timespec& time) { return std::tuple(time.tv_sec, time.tv_nsec); }

bool HaveSameContent(int first_folder, int second_folder, const std::string& name) {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_CLOEXEC;
  const UniqueFd first(openat(first_folder, name.c_str(), kFlags));
  const UniqueFd second(openat(second_folder, name.c_str(), kFlags));
  std::array<char, 32 << 10> one;
  std::array<char, 32 << 10> other;
  while (true) {
    const ssize_t size = read(first.get(), one.data(), one.size());
    if (size < 0 || read(second.get(), other.data(), other.size()) != size ||
        !std::equal(one.begin(), one.begin() + size, other.begin()))
      return false;
    if (size == 0) return true;
  }
}

// Leaves in a copied workspace what an overlay's upper layer would hold: the files that differ from
// the layers, and a whiteout for each that is gone. Nothing else may be using the copy.
struct Reducer {
  PathMap paths;                  // From the run's to the caller's.
  std::set<std::string> mounted;  // What stood for a folder of the host.

  bool Reduce(int copy, const LayeredFolder& lower, const std::string& folder, int depth) const {
    if (depth > kDeepest || !lower.complete()) return false;
    std::map<std::string, LayeredFolder::Entry> before = lower.List();
    for (const std::string& name : ListFolder(".", copy)) {
      const auto old = before.extract(name);
      const LayeredFolder::Entry* entry = old ? &old.mapped() : nullptr;
      const std::string path = JoinPath(folder, name);
      struct stat info{};
      if (fstatat(copy, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return false;
      if (mounted.contains(path)) {
        if (!RemoveTreeAt(copy, name)) return false;
      } else if (S_ISDIR(info.st_mode)) {
        fchmodat(copy, name.c_str(), info.st_mode | S_IRWXU, 0);
        const UniqueFd inner(openat(copy, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
        if (!inner || !Reduce(inner.get(), lower.Enter(name), path, depth + 1)) return false;
        // It goes only if nothing in it has changed.
        if (entry != nullptr && S_ISDIR(entry->info.st_mode))
          unlinkat(copy, name.c_str(), AT_REMOVEDIR);
      } else if (!ReduceFile(copy, folder, name, info, entry)) {
        return false;
      }
    }
    return std::ranges::all_of(before,
                               [&](const auto& gone) { return MakeWhiteout(copy, gone.first); });
  }

  bool ReduceFile(int copy, const std::string& folder, const std::string& name, struct stat info,
                  const LayeredFolder::Entry* old) const {
    if (!paths.empty() && !RestorePaths(copy, folder, name, info)) return false;
    if (old == nullptr ||
        (info.st_mode & (S_IFMT | S_IXUSR)) != (old->info.st_mode & (S_IFMT | S_IXUSR)))
      return true;
    const bool same = S_ISLNK(info.st_mode) ? ReadLink(name, copy).value_or("") ==
                                                  ReadLink(name, old->folder).value_or("")
                                            : Ordered(info.st_mtim) == Ordered(old->info.st_mtim) &&
                                                  info.st_size == old->info.st_size &&
                                                  // Renaming a folder changes no time of the files
                                                  // in it, so times alone prove nothing.
                                                  HaveSameContent(copy, old->folder, name);
    return !same || unlinkat(copy, name.c_str(), 0) == 0;
  }

  bool RestorePaths(int copy, const std::string& folder, const std::string& name,
                    struct stat& info) const {
    const bool is_link = S_ISLNK(info.st_mode);
    if (!is_link &&
        (!S_ISREG(info.st_mode) || !paths.AppliesToFile("/" + folder, name, info.st_size)))
      return true;
    const std::string written =
        (is_link ? ReadLink(name, copy) : ReadFileAt(copy, name)).value_or("");
    const std::string restored = paths.Apply(written);
    if (restored == written || Contains(written, {"\0", 1})) return true;
    if (unlinkat(copy, name.c_str(), 0) != 0) return false;
    if (is_link) return symlinkat(restored.c_str(), copy, name.c_str()) == 0;
    const UniqueFd file(openat(copy, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    info.st_size = static_cast<off_t>(restored.size());
    return WriteAll(file.get(), restored).ok() && fchmod(file.get(), info.st_mode & 0755) == 0 &&
           SetFileTime(copy, name, info.st_mtim);
  }
};

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> Instance::Request(LauncherHandle& launcher,
                                                            const InstanceSpec& spec, int channel) {
  std::unique_ptr<Instance> instance(new Instance(launcher, spec));
  RETURN_IF_ERROR(instance->HoldLayers());
  const std::string name = launcher.NewName();
  protocol::Build build = spec.build;

  std::vector<UniqueFd> join_files;
  if (launcher.cgroups()) {
    ASSIGN_OR_RETURN(Cgroup cgroup,
                     Cgroup::Create(*launcher.cgroups(), name, spec.memory, spec.processes));
    ASSIGN_OR_RETURN(join_files, cgroup.OpenJoinFiles());
    instance->cgroup_.emplace(std::move(cgroup));
  } else if (spec.build.role != Role::kServer) {
    // Counted for each user namespace, of which the server has none of its own. Init is one.
    build.process_rlimit = std::max(spec.processes + 1, spec.processes);
  }

  if (spec.on_disk) {
    build.disk_folder = name;
    const std::string folder = JoinPath(launcher.scratch_folder(), name);
    if (mkdir(folder.c_str(), 0700) != 0) return ErrnoError("cannot create {}", folder);
    instance->disk_folder_ = folder;
    if (chown(folder.c_str(), launcher.owner().uid, launcher.owner().gid) != 0)
      return ErrnoError("cannot hand {} to the sandbox's user", folder);
    if (instance->process_level()) {
      instance->paths_ =
          PathMap::IntoRun(launcher.view().workspace, folder, AllEcosystemNeeds().files_with_paths);
    }
  }

  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_SEQPACKET));
  std::vector<int> fds = {sockets.theirs.get()};
  if (spec.build.role != Role::kCommand) fds.push_back(channel);
  for (const UniqueFd& file : join_files) fds.push_back(file.get());
  RETURN_IF_ERROR(launcher.RequestBuild(build, std::move(fds)));
  instance->socket_ = std::move(sockets.ours);
  return instance;
}

// The cache evicts no layer that is locked.
absl::Status Instance::HoldLayers() {
  for (const std::string& name : spec_.build.layers) {
    const std::string path = JoinPath(launcher_.layer_folder(), name);
    const UniqueFd& folder = held_layers_.emplace_back(OpenFolderAt(AT_FDCWD, path));
    if (!folder) return Unavailable("the layer {} is missing", path);
    flock(folder.get(), LOCK_SH | LOCK_NB);
  }
  return absl::OkStatus();
}

bool Instance::HasCurrentLayers() const {
  for (size_t i = 0; i < held_layers_.size(); ++i) {
    if (!IsStillAt(held_layers_[i].get(),
                   JoinPath(launcher_.layer_folder(), spec_.build.layers[i])))
      return false;
  }
  return true;
}

Instance::~Instance() {
  // Only a sandbox that has answered can be killed, and waited for.
  if (socket_ && fds_.empty()) AwaitReady().IgnoreError();
  if (!fds_.empty()) Kill();
  fds_.clear();
  if (on_disk()) RemoveTree(disk_folder_).IgnoreError();
}

absl::Status Instance::AwaitReady() {
  absl::StatusOr<wire::Packet> answer = ReceiveFromLauncher(socket_.get());
  const auto ready = answer.ok() ? answer->As<protocol::Ready>() : std::nullopt;
  if (ready && answer->fds.size() >= Descriptor::kDescriptorCount) {
    init_pid_ = ready->init_pid;
    files_ = ready->files;
    fds_ = std::move(answer->fds);
    listeners_.assign(std::make_move_iterator(fds_.begin() + Descriptor::kDescriptorCount),
                      std::make_move_iterator(fds_.end()));
    return absl::OkStatus();
  }
  socket_.Reset();
  return answer.ok() ? absl::InternalError("the sandbox's answer is unreadable") : answer.status();
}

bool Instance::HasAllFiles() const {
  return !on_disk() || protocol::CountFiles(fd(Descriptor::kScratch)) == files_;
}

absl::Status Instance::Launch(protocol::Launch launch) {
  if (cgroup_ && spec_.build.role == Role::kForked) cpu_before_launch_ = cgroup_->CpuSeconds();

  if (wire::Send(socket_.get(), std::move(launch))) return absl::OkStatus();
  return ErrnoError("cannot reach the sandbox");
}

void Instance::Interrupt() const {
  // The kernel ends a PID namespace with its init. Without one, init has to do that itself.
  if (process_level()) {
    shutdown(socket_.get(), SHUT_WR);
  } else {
    KillProcess(fd(Descriptor::kInitPidfd));
  }
}

void Instance::Kill() const {
  Interrupt();
  WaitReadable(fd(Descriptor::kInitPidfd), std::chrono::seconds(60));
}

UniqueFd Instance::OpenWrittenFolder() const {
  const HostView& view = launcher_.view();
  absl::StatusOr<UniqueFd> folder =
      OpenBeneath(fd(Descriptor::kScratch),
                  process_level() ? RunWorkspaceFolder(view.workspace) : protocol::kUpperFolder,
                  O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) return {};
  if (!spec_.build.copy_workspace) return *std::move(folder);
  Reducer reducer{.paths = paths_.Reversed()};
  for (const auto* shown : {&view.throw_away, &view.read_only}) {
    for (const std::string& path : *shown) {
      if (IsWithin(path, view.workspace))
        reducer.mounted.insert(RelativePath(path, view.workspace));
    }
  }
  const UniqueFd layers = OpenFolderAt(AT_FDCWD, launcher_.layer_folder());
  const LayeredFolder lower(layers.get(), spec_.build.layers);
  return reducer.Reduce(folder->get(), lower, "", 0) ? *std::move(folder) : UniqueFd();
}

Usage Instance::Measure() const {
  if (!cgroup_) {
    Usage usage = MeasureProcesses(fd(Descriptor::kProc), init_pid_, spec_.memory,
                                   on_disk() ? 0 : MeasureDisk().bytes);
    usage.out_of_processes = process_level() && usage.threads > spec_.processes;
    return usage;
  }
  Usage usage = cgroup_->Measure();
  usage.cpu_seconds -= cpu_before_launch_;
  return usage;
}

DiskUsage Instance::MeasureDisk() const {
  const int scratch = fd(Descriptor::kScratch);
  return on_disk() ? MeasureFolder(scratch, spec_.build.disk_limit) : MeasureTmpfs(scratch);
}

uint64_t Instance::AnonymousMemory() const { return cgroup_ ? cgroup_->AnonymousMemory() : 0; }

v1::Isolation Instance::Isolation() const {
  v1::Isolation isolation;
  isolation.set_level(process_level() ? "process" : "namespaces");
  for (const char* name : {"user", "mount", "pid", "network", "ipc", "uts", "cgroup"}) {
    if (!process_level()) isolation.add_namespaces(name);
  }
  isolation.set_landlock(launcher_.landlock());
  isolation.set_workspace(spec_.build.copy_workspace ? "copy" : "overlay");
  isolation.set_network(spec_.build.proxy ? "allow-list" : "none");
  isolation.set_no_exec(spec_.build.no_exec);
  isolation.set_audited(launcher_.audited());
  isolation.set_seccomp(true);
  const char* cgroup = cgroup_ && launcher_.cgroups()->v2 ? "cgroup-v2" : "cgroup-v1";
  isolation.set_memory_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_cpu_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_process_limit(cgroup_ ? cgroup : process_level() ? "supervisor" : "rlimit");
  isolation.set_disk_limit(on_disk() ? "supervisor" : "tmpfs");
  isolation.set_warm(spec_.build.role == Role::kForked);
  return isolation;
}

}  // namespace patchvet
