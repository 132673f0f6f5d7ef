#include "sandbox/slot.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file_system.h"
#include "base/path.h"
#include "sandbox/copy_difference.h"
#include "sandbox/count_files.h"

namespace patchvet {

using Role = protocol::Build::Role;

absl::StatusOr<std::unique_ptr<Slot>> Slot::Request(Cell& cell, const Shape& shape, int channel) {
  std::unique_ptr<Slot> slot(new Slot(cell, shape));
  RETURN_IF_ERROR(slot->HoldLayers());
  const std::string name = cell.NewName();
  protocol::Build build{.role = shape.role,
                        .layers = shape.layers,
                        .disk_limit = shape.disk,
                        .copy_workspace = shape.copy_workspace,
                        .no_exec = shape.no_exec,
                        .proxy = shape.proxy,
                        .forwarded_ports = shape.forwarded_ports};

  std::vector<UniqueFd> join_files;
  if (cell.cgroups()) {
    ASSIGN_OR_RETURN(Cgroup cgroup,
                     Cgroup::Create(*cell.cgroups(), name, shape.memory, shape.processes));
    ASSIGN_OR_RETURN(join_files, cgroup.OpenJoinFiles());
    slot->cgroup_.emplace(std::move(cgroup));
    slot->cgroup_v2_ = cell.cgroups()->v2;
  } else if (shape.role != Role::kServer) {
    // Counted for each user namespace, of which the server has none of its own. Init is one.
    build.process_rlimit = std::max(shape.processes + 1, shape.processes);
  }

  if (shape.on_disk) {
    build.disk_folder = name;
    const std::string folder = JoinPath(cell.scratch_folder(), name);
    if (mkdir(folder.c_str(), 0700) != 0) return ErrnoError("cannot create {}", folder);
    slot->disk_folder_ = folder;
    if (chown(folder.c_str(), cell.owner().uid, cell.owner().gid) != 0)
      return ErrnoError("cannot hand {} to the sandbox's user", folder);
    if (slot->process_level()) slot->paths_ = PathMap::IntoRun(cell.view().workspace, folder);
  }

  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_SEQPACKET));
  std::vector<int> fds = {sockets.theirs.get()};
  if (shape.role != Role::kCommand) fds.push_back(channel);
  for (const UniqueFd& file : join_files) fds.push_back(file.get());
  RETURN_IF_ERROR(cell.RequestBuild(build, std::move(fds)));
  slot->socket_ = std::move(sockets.ours);
  return slot;
}

// The cache evicts no layer that is locked.
absl::Status Slot::HoldLayers() {
  for (const std::string& name : shape_.layers) {
    const std::string path = JoinPath(cell_.layer_folder(), name);
    const UniqueFd& folder =
        held_layers_.emplace_back(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return Unavailable("the layer {} is missing", path);
    flock(folder.get(), LOCK_SH | LOCK_NB);
  }
  return absl::OkStatus();
}

bool Slot::HasCurrentLayers() const {
  for (size_t i = 0; i < held_layers_.size(); ++i) {
    struct stat held{};
    struct stat named{};
    if (fstat(held_layers_[i].get(), &held) != 0 ||
        stat(JoinPath(cell_.layer_folder(), shape_.layers[i]).c_str(), &named) != 0 ||
        held.st_ino != named.st_ino) {
      return false;
    }
  }
  return true;
}

Slot::~Slot() {
  // Only a sandbox that has answered can be killed, and waited for.
  if (socket_ && fds_.empty()) AwaitReady().IgnoreError();
  if (!fds_.empty()) Kill();
  fds_.clear();
  if (on_disk()) RemoveTree(disk_folder_).IgnoreError();
}

absl::Status Slot::AwaitReady() {
  absl::StatusOr<wire::Packet> answer = HearLauncher(socket_.get());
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

bool Slot::HasAllFiles() const {
  return !on_disk() || CountFiles(fd(Descriptor::kScratch)) == files_;
}

absl::Status Slot::Launch(protocol::Launch launch) {
  if (cgroup_ && shape_.role == Role::kForked) cpu_before_launch_ = cgroup_->CpuSeconds();

  if (wire::Send(socket_.get(), std::move(launch))) return absl::OkStatus();
  return ErrnoError("cannot reach the sandbox");
}

void Slot::Interrupt() const {
  // The kernel ends a PID namespace with its init. Without one, init has to do that itself.
  if (process_level()) {
    shutdown(socket_.get(), SHUT_WR);
  } else {
    KillProcess(fd(Descriptor::kInitPidfd));
  }
}

void Slot::Kill() const {
  Interrupt();
  WaitReadable(fd(Descriptor::kInitPidfd), std::chrono::seconds(60));
}

UniqueFd Slot::OpenWrittenFolder() const {
  const HostView& view = cell_.view();
  absl::StatusOr<UniqueFd> folder =
      OpenBeneath(fd(Descriptor::kScratch),
                  process_level() ? RunWorkspaceFolder(view.workspace) : protocol::kUpperFolder,
                  O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) return {};
  if (!shape_.copy_workspace) return *std::move(folder);
  CopyOrigin origin{
      .layer_folder = cell_.layer_folder(), .layers = shape_.layers, .paths = paths_.Reversed()};
  for (const auto* shown : {&view.throw_away, &view.read_only}) {
    for (const std::string& path : *shown) {
      if (IsWithin(path, view.workspace)) origin.mounted.insert(RelativePath(path, view.workspace));
    }
  }
  return ReduceToDifference(folder->get(), origin) ? *std::move(folder) : UniqueFd();
}

Usage Slot::Measure() const {
  if (!cgroup_) {
    Usage usage = MeasureProcesses(fd(Descriptor::kProc), init_pid_, shape_.memory,
                                   on_disk() ? 0 : MeasureDisk().bytes);
    usage.out_of_processes = process_level() && usage.threads > shape_.processes;
    return usage;
  }
  Usage usage = cgroup_->Measure();
  usage.cpu_seconds -= cpu_before_launch_;
  return usage;
}

DiskUsage Slot::MeasureDisk() const {
  const int scratch = fd(Descriptor::kScratch);
  return on_disk() ? MeasureFolder(scratch, shape_.disk) : MeasureTmpfs(scratch);
}

uint64_t Slot::AnonymousMemory() const { return cgroup_ ? cgroup_->AnonymousMemory() : 0; }

v1::Isolation Slot::Isolation() const {
  v1::Isolation isolation;
  isolation.set_level(process_level() ? "process" : "namespaces");
  for (const char* name : {"user", "mount", "pid", "network", "ipc", "uts", "cgroup"}) {
    if (!process_level()) isolation.add_namespaces(name);
  }
  isolation.set_landlock(cell_.landlock());
  isolation.set_workspace(shape_.copy_workspace ? "copy" : "overlay");
  isolation.set_network(shape_.proxy ? "allow-list" : "none");
  isolation.set_no_exec(shape_.no_exec);
  isolation.set_audited(cell_.audited());
  isolation.set_seccomp(true);
  const char* cgroup = cgroup_v2_ ? "cgroup-v2" : "cgroup-v1";
  isolation.set_memory_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_cpu_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_process_limit(cgroup_ ? cgroup : process_level() ? "supervisor" : "rlimit");
  isolation.set_disk_limit(on_disk() ? "supervisor" : "tmpfs");
  isolation.set_warm(shape_.role == Role::kForked);
  return isolation;
}

}  // namespace patchvet
