#include "sandbox/launcher/broker.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/launcher/system.h"
#include "sandbox/process_tree.h"

namespace patchvet::launcher {
namespace {

enum class Change : uint8_t { kMode, kOwner, kTimes };

// Which argument of a call is what. -1 where it has none.
struct FileCall {
  int number;
  Change change;
  int folder, path, value, flags;
  int fixed_flags = 0;
};

constexpr int kFchmodat2 = 452;  // The same on every architecture.

constexpr FileCall kFileCalls[] = {
#ifdef SYS_chmod
    {SYS_chmod, Change::kMode, -1, 0, 1, -1},
    {SYS_chown, Change::kOwner, -1, 0, 1, -1},
    {SYS_lchown, Change::kOwner, -1, 0, 1, -1, AT_SYMLINK_NOFOLLOW},
#endif
    {SYS_fchmod, Change::kMode, 0, -1, 1, -1},
    {SYS_fchmodat, Change::kMode, 0, 1, 2, -1},
    {kFchmodat2, Change::kMode, 0, 1, 2, 3},
    {SYS_fchown, Change::kOwner, 0, -1, 1, -1},
    {SYS_fchownat, Change::kOwner, 0, 1, 2, 4},
    {SYS_utimensat, Change::kTimes, 0, 1, 2, 3},
};

long MakeChange(const HeldCall& call, const FileCall& layout, int file) {
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  if (layout.change == Change::kMode)
    return chmod(path.c_str(), call.Integer(layout.value) & ~(S_ISUID | S_ISGID));
  if (layout.change == Change::kOwner)
    return fchownat(file, "", call.Integer(layout.value), call.Integer(layout.value + 1),
                    AT_EMPTY_PATH);
  if (call.Argument(layout.value) == 0) return utimensat(file, "", nullptr, AT_EMPTY_PATH);
  std::array<timespec, 2> times{};
  const std::string bytes = call.Bytes(layout.value, sizeof times);
  std::memcpy(times.data(), bytes.data(), bytes.size());
  errno = EFAULT;
  return bytes.size() == sizeof times ? utimensat(file, "", times.data(), AT_EMPTY_PATH) : -1;
}

// /dev/pts also holds the user's terminals, so the run gets only the other ends of its own.
void OpenTerminal(const HeldCall& call) {
  const std::optional<long> index =
      call.ProcNumber("fdinfo/" + std::to_string(call.Integer(0)), "tty-index");
  if (!index) return call.Fail(ENOTTY);
  const int flags = call.Integer(2);
  const UniqueFd terminal(open(("/dev/pts/" + std::to_string(*index)).c_str(),
                               (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC));
  call.Return(terminal ? call.Give(terminal.get(), -1, (flags & O_CLOEXEC) != 0) : -1);
}

}  // namespace

Broker::Broker(std::string run_folder, std::map<uint16_t, uint16_t> redirects)
    : run_folder_(std::move(run_folder)),
      redirects_(std::move(redirects)),
      proc_(Open("/proc", O_RDONLY | O_DIRECTORY)),
      can_borrow_(static_cast<bool>(UniqueFd(
          static_cast<int>(syscall(SYS_pidfd_getfd, OpenPidfd(getpid()).get(), proc_.get(), 0))))) {
}

Broker::Ruling Broker::Serve(const HeldCall& call) {
  switch (call.number()) {
    case SYS_listen:
      Listen(call);
      return Ruling::kAnswered;
    case SYS_setpgid:
    case SYS_setsid:
      call.LetThrough();
      return Ruling::kAnswered;
    case SYS_ioctl:
      if (call.Integer(1) != TIOCGPTPEER) return Ruling::kNotBrokered;
      OpenTerminal(call);
      return Ruling::kAnswered;
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_prlimit64:
    case SYS_setpriority:
    case SYS_sched_setaffinity:
    case SYS_sched_setparam:
    case SYS_sched_setscheduler:
      // The pid is in a register, which cannot change, so these can be let through.
      if (MayActOn(call)) {
        call.LetThrough();
        return Ruling::kAnswered;
      }
      call.Fail(ESRCH);  // As in a PID namespace.
      return Ruling::kAnswered;
    default:
      return ChangeFile(call);
  }
}

bool Broker::IsOfTheRun(pid_t pid) const {
  for (auto process = ReadLineage(proc_.get(), pid); process;
       process = ReadLineage(proc_.get(), process->parent)) {
    if (process->parent == getpid()) return true;
  }
  return false;
}

bool Broker::MayActOn(const HeldCall& call) const {
  const bool priority = call.number() == SYS_setpriority;
  if (priority && call.Integer(0) != PRIO_PROCESS) return false;
  const pid_t target = call.Integer(priority ? 1 : 0);
  if (target >= 0) return target == 0 || IsOfTheRun(target);
  // A group never reaches beyond its session, and the run's sessions are all its own.
  const auto run = Descendants(proc_.get(), getpid()).value_or(std::vector<Lineage>());
  return std::ranges::any_of(
      run, [&](const Lineage& process) { return process.group > 1 && -process.group == target; });
}

bool Broker::IsOwnFile(int fd) const {
  return LinkTarget("/proc/self/fd/" + std::to_string(fd)).starts_with(run_folder_ + "/");
}

Broker::Ruling Broker::ChangeFile(const HeldCall& call) const {
  const FileCall* layout = std::ranges::find(kFileCalls, call.number(), &FileCall::number);
  if (layout == std::end(kFileCalls)) return Ruling::kNotBrokered;
  const int flags = layout->flags < 0 ? layout->fixed_flags : call.Integer(layout->flags);
  const bool by_descriptor = layout->path < 0 || call.Argument(layout->path) == 0;
  const std::optional<std::string> path = by_descriptor ? "" : call.Text(layout->path);
  if (!path || (path->empty() && !by_descriptor && (flags & AT_EMPTY_PATH) == 0)) {
    call.Fail(path ? ENOENT : EFAULT);
    return Ruling::kAnswered;
  }
  const UniqueFd file = call.Resolve(layout->folder < 0 ? AT_FDCWD : call.Integer(layout->folder),
                                     *path, (flags & AT_SYMLINK_NOFOLLOW) == 0);
  if (file && !IsOwnFile(file.get())) {
    call.Fail(EROFS);
    return Ruling::kDenied;
  }
  call.Return(file ? MakeChange(call, *layout, file.get()) : -1);
  return Ruling::kAnswered;
}

}  // namespace patchvet::launcher
