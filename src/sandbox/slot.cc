#include "sandbox/slot.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file_system.h"
#include "base/path.h"

namespace patchvet {

using Role = protocol::Build::Role;

absl::StatusOr<std::unique_ptr<Slot>> Slot::Request(Cell& cell, const Shape& shape, int channel) {
  std::unique_ptr<Slot> slot(new Slot(shape));
  const std::string name = cell.NewName();
  protocol::Build build{.role = shape.role, .layers = shape.layers, .disk_limit = shape.disk};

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
    slot->disk_folder_ = JoinPath(cell.scratch_folder(), name);
    const char* folder = slot->disk_folder_.c_str();
    if (mkdir(folder, 0700) != 0 || chown(folder, cell.owner().uid, cell.owner().gid) != 0) {
      return ErrnoError("cannot create {}", slot->disk_folder_);
    }
  }

  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_SEQPACKET));
  std::vector<int> fds = {sockets.theirs.get()};
  if (shape.role != Role::kCommand) fds.push_back(channel);
  for (const UniqueFd& file : join_files) fds.push_back(file.get());
  RETURN_IF_ERROR(cell.RequestBuild(build, std::move(fds)));
  slot->socket_ = std::move(sockets.ours);
  return slot;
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
  if (answer.ok() && answer->As<protocol::Ready>() &&
      answer->fds.size() == Descriptor::kDescriptorCount) {
    fds_ = std::move(answer->fds);
    return absl::OkStatus();
  }
  socket_.Reset();
  return answer.ok() ? absl::InternalError("the sandbox's answer is unreadable") : answer.status();
}

absl::Status Slot::Launch(protocol::Launch launch) {
  if (cgroup_ && shape_.role == Role::kForked) cpu_before_launch_ = cgroup_->CpuSeconds();
  if (wire::Send(socket_.get(), std::move(launch))) return absl::OkStatus();
  return ErrnoError("cannot reach the sandbox");
}

void Slot::Kill() {
  // The kernel ends a PID namespace with its init, and reports init's end only after the others.
  KillProcess(fd(Descriptor::kInitPidfd));
  WaitReadable(fd(Descriptor::kInitPidfd), std::chrono::seconds(60));
}

Usage Slot::Measure() const {
  if (!cgroup_) {
    return MeasureProcesses(fd(Descriptor::kProc), shape_.memory,
                            on_disk() ? 0 : MeasureDisk().bytes);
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
  isolation.set_level("namespaces");
  for (const char* name : {"user", "mount", "pid", "network", "ipc", "uts", "cgroup"}) {
    isolation.add_namespaces(name);
  }
  isolation.set_seccomp(true);
  const char* cgroup = cgroup_v2_ ? "cgroup-v2" : "cgroup-v1";
  isolation.set_memory_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_cpu_limit(cgroup_ ? cgroup : "supervisor");
  isolation.set_process_limit(cgroup_ ? cgroup : "rlimit");
  isolation.set_disk_limit(on_disk() ? "supervisor" : "tmpfs");
  isolation.set_warm(shape_.role == Role::kForked);
  return isolation;
}

}  // namespace patchvet
