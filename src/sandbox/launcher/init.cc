// PID 1 of one sandbox. It is outside the run's cgroups, and the run can neither signal nor trace
// it, so what it reports can be trusted.
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <charconv>
#include <chrono>
#include <csignal>

#include <climits>

#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/stage.h"
#include "sandbox/launcher/system.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using protocol::kInnerId;
using Role = protocol::Build::Role;

struct Body {
  UniqueFd socket;
  pid_t pid = 0;
};

void MapOwnUser() {
  // The map files belong to root for as long as the process is shielded.
  Check(prctl(PR_SET_DUMPABLE, 1), "open the id maps");
  WriteIdMap("/proc/self", {kInnerId, kInnerId, kInnerId, kInnerId}, /*deny_setgroups=*/true);
  Check(prctl(PR_SET_DUMPABLE, 0), "shield init");
}

void BringUpLoopback() {
  const UniqueFd any(Check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket"));
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", 3);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  Check(ioctl(any.get(), SIOCSIFFLAGS, &request), "bring up the loopback interface");
}

// Until `fd` is readable or the time is up. Ends the sandbox if the host gives it up meanwhile.
void Await(int fd, int host_socket, int milliseconds = -1) {
  std::array<pollfd, 2> watched = {
      {{.fd = fd, .events = POLLIN}, {.fd = host_socket, .events = POLLRDHUP}}};
  Check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), milliseconds)), "wait");
  if (watched[1].revents != 0) _exit(0);
}

void AskForkServer(const protocol::CellPlan& plan, const protocol::Build& build,
                   const BuildDescriptors& fds, std::vector<int> sent) {
  std::vector<UniqueFd> namespaces;
  // The user namespace first: being in it is what allows joining the others.
  for (const char* name : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
    sent.push_back(
        namespaces.emplace_back(Open(std::string("/proc/self/ns/") + name, O_RDONLY)).get());
  }
  for (const UniqueFd& cgroup : fds.cgroups) sent.push_back(cgroup.get());
  const std::string request = std::to_string(build.process_rlimit) + " " +
                              std::to_string(build.disk_limit) + " " + plan.filter;
  Check(wire::SendPacket(fds.channel.get(), protocol::kFork, request, sent) ? 0 : -1,
        "reach the fork server");
}

Body StartBody(const protocol::CellPlan& plan, const protocol::Build& build,
               const BuildDescriptors& fds, std::array<int, 3> stdio) {
  std::array<int, 2> ends{};
  Check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
  Body body{.socket = UniqueFd(ends[0])};
  UniqueFd bodys_end(ends[1]);
  if (build.role == Role::kForked) {
    AskForkServer(plan, build, fds, {bodys_end.get(), stdio[0], stdio[1], stdio[2]});
  } else if (Check(fork(), "start the command's process") == 0) {
    body.socket.Reset();
    RunBody(bodys_end.get(), build, fds, stdio);
  }
  bodys_end.Reset();

  // The body answers with its pid, or with what went wrong.
  Await(body.socket.get(), fds.socket.get());
  std::array<char, 512> answer{};
  const ssize_t size =
      Check(read(body.socket.get(), answer.data(), answer.size()), "hear the body");
  std::from_chars(answer.data(), answer.data() + size, body.pid);
  if (body.pid <= 0) {
    throw StepFailed("prepare the process (" + std::string(answer.data(), size) + ")", ECHILD);
  }
  return body;
}

// Builds the sandbox and hands the host its ends of it.
Body Prepare(const protocol::CellPlan& plan, const protocol::Build& build,
             const BuildDescriptors& fds) {
  if (build.role != Role::kServer) MapOwnUser();
  const UniqueFd scratch = EnterSandboxRoot(plan, build);
  Check(sethostname("sandbox", 7), "set the host name");
  BringUpLoopback();
  const UniqueFd own_pidfd = OpenPidfd(getpid());
  const UniqueFd proc = Open("/proc", O_RDONLY | O_DIRECTORY);
  // Last, because it forbids the steps above. A body forked from here inherits it.
  Confine(build.role == Role::kServer ? plan.server_filter : plan.filter);

  // Made here so that they belong to the sandbox's user, who could not open /dev/stdout otherwise.
  const Pipe input;
  const Pipe output;
  const Pipe errors;
  Check(mkfifo(plan.report_pipe.c_str(), 0600), "create the report pipe");
  const UniqueFd report = Open(plan.report_pipe, O_RDWR | O_NONBLOCK);
  Check(chmod(plan.report_pipe.c_str(), 0200), "close the report pipe to readers");

  std::array<int, 3> stdio = {input.reader.get(), output.writer.get(), errors.writer.get()};
  if (build.role == Role::kConsole) stdio[0] = stdio[1] = fds.channel.get();
  Body body = StartBody(plan, build, fds, stdio);
  wire::Send(fds.socket.get(), protocol::Ready{},
             {own_pidfd.get(), proc.get(), scratch.get(), input.writer.get(), input.reader.get(),
              output.reader.get(), errors.reader.get(), report.get()});
  return body;
}

// Reaps orphans until `body` ends. Empty if the time is up first. That limit is kept here, so that
// it holds while the host is stopped or busy in a callback.
std::optional<int> ReapUntil(pid_t body, int host_socket, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_ended, nullptr);  // NOLINT(concurrency-mt-unsafe): one thread.
  const UniqueFd signals(
      Check(signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children"));
  while (true) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (ended == body) return status;
    }
    const int64_t left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now())
            .count();
    const bool limited = limit.count() != 0;
    if (limited && left <= 0) return std::nullopt;
    Await(signals.get(), host_socket,
          limited ? static_cast<int>(std::min<int64_t>(left, INT_MAX)) : -1);
    for (signalfd_siginfo seen{}; read(signals.get(), &seen, sizeof seen) > 0;) continue;
  }
}

protocol::Exited Finish(std::optional<int> wait_status) {
  if (getpid() == 1) {
    kill(-1, SIGKILL);
    while (waitpid(-1, nullptr, __WALL) > 0) continue;
  }
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {.wait_status = wait_status.value_or(SIGKILL),
          .timed_out = !wait_status,
          .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
          .largest_process_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

}  // namespace

void RunInit(const protocol::CellPlan& plan, const protocol::Build& build, BuildDescriptors& fds) {
  prctl(PR_SET_NAME, "patchvet-init");
  signal(SIGCHLD, SIG_DFL);
  Body body = Prepare(plan, build, fds);
  fds.channel.Reset();
  fds.cgroups.clear();

  const std::optional<wire::Packet> packet = wire::Receive(fds.socket.get());
  if (!packet) return;
  const protocol::Launch launch = packet->As<protocol::Launch>().value();
  // Through the merged mount: an overlay does not notice changes to a layer below it.
  WriteFiles(launch.writes);
  WriteAll(body.socket.get(), launch.command, "the command");
  body.socket.Reset();

  const std::chrono::milliseconds limit(launch.wall_milliseconds);
  wire::Send(fds.socket.get(), Finish(ReapUntil(body.pid, fds.socket.get(), limit)));
}

}  // namespace patchvet::launcher
