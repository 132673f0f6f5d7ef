#include "base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <absl/cleanup/cleanup.h>
#include <climits>

#include "base/posix.h"

namespace patchvet {

absl::StatusOr<ChildProcess> ChildProcess::Start(const Options& options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  std::vector<int> sources = options.descriptors;
  sources.resize(std::max<size_t>(sources.size(), 3), -1);
  std::string path = options.argv.at(0);
  if (options.executable >= 0) {
    path = fmt::format("/proc/self/fd/{}", sources.size());
    sources.push_back(options.executable);
  }
  // Copies above every target, so that placing one descriptor cannot overwrite another.
  const int count = static_cast<int>(sources.size());
  std::vector<UniqueFd> copies;
  for (int target = 0; target < count; ++target) {
    if (sources[target] < 0) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
      continue;
    }
    if (!copies.emplace_back(fcntl(sources[target], F_DUPFD_CLOEXEC, count))) {
      return ErrnoError("cannot start {}", options.argv[0]);
    }
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, path.c_str(), &actions, &attributes,
                                CStrings(options.argv).data(), CStrings(options.env).data());
  if (error != 0) return SystemError(error, "cannot start " + options.argv[0]);
  UniqueFd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  // ESRCH: the child has ended already, in a host that ignores SIGCHLD.
  if (!pidfd && errno != ESRCH) {
    absl::Status status = ErrnoError("cannot watch {}", options.argv[0]);
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    return status;
  }
  return ChildProcess(std::move(pidfd));
}

ChildProcess::~ChildProcess() {
  if (!pidfd_) return;
  KillProcess(pidfd_.get());
  Wait();
}

bool ChildProcess::WaitFor(std::chrono::milliseconds timeout) const {
  return !pidfd_ || WaitReadable(pidfd_.get(), timeout);
}

std::optional<int> ChildProcess::Wait() {
  constexpr int kByPidfd = 3;  // P_PIDFD, which glibc names from 2.36 on.
  const UniqueFd pidfd = std::move(pidfd_);
  siginfo_t info{};
  if (!pidfd || TEMP_FAILURE_RETRY(waitid(static_cast<idtype_t>(kByPidfd),
                                          static_cast<id_t>(pidfd.get()), &info, WEXITED)) != 0) {
    return std::nullopt;
  }
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

void KillProcess(int pidfd) { syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, nullptr, 0); }

bool WaitReadable(int fd, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    pollfd watched{.fd = fd, .events = POLLIN};
    const int ready =
        poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(timeout.count(), 0, INT_MAX)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
    timeout =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  }
}

absl::StatusOr<FdPair> SocketPair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot create a socket pair");
  }
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

absl::StatusOr<FdPair> OutputPipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot create a pipe");
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace patchvet
