// The first process of one sandbox. It is outside the run's cgroups, and the run can neither signal
// nor trace it, so what it reports can be trusted.
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <tuple>

#include <climits>

#include "sandbox/launcher/filter.h"
#include "sandbox/launcher/listeners.h"
#include "sandbox/launcher/process_level.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/stage.h"
#include "sandbox/launcher/supervisor.h"
#include "sandbox/launcher/system.h"
#include "sandbox/launcher/workspace.h"
#include "sandbox/path_map.h"
#include "sandbox/process_tree.h"
#include "sandbox/protocol.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using protocol::kInnerId;
using Role = protocol::Build::Role;

constexpr int kLingerMilliseconds = 20;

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

void AskForkServer(const InitConfig& config, std::vector<int> sent) {
  std::vector<UniqueFd> namespaces;
  // The user namespace first: being in it is what allows joining the others.
  for (const char* name : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
    sent.push_back(
        namespaces.emplace_back(Open(std::string("/proc/self/ns/") + name, O_RDONLY)).get());
  }
  for (const UniqueFd& cgroup : config.cgroups) sent.push_back(cgroup.get());
  std::string request;
  for (const uint64_t number : {uint64_t{config.build.process_rlimit}, config.build.disk_limit,
                                uint64_t{SYS_seccomp}, uint64_t{config.audited}}) {
    request.append(std::to_string(number)).append(" ");
  }
  request += FilterFor(config.plan, config.build, config.audited);
  Require(wire::SendPacket(config.channel.get(), protocol::kFork, request, sent),
          "reach the fork server");
}

class Init {
 public:
  explicit Init(InitConfig& config) : config_(config), host_(config.socket.get()) {}
  Init(const Init&) = delete;
  Init& operator=(const Init&) = delete;
  ~Init() { EndTheRun(); }

  void Run() {
    if (!Prepare()) return;
    config_.channel.Reset();
    config_.cgroups.clear();

    const std::optional<wire::Packet> packet = wire::Receive(host_);
    Require(packet.has_value(), "hear the command");
    const protocol::Launch launch = packet->As<protocol::Launch>().value();
    for (const protocol::Write& write : launch.writes) {
      errno = EACCES;  // Without namespaces, init itself could write to the host.
      Require(write.path.starts_with(run_folder_ + "/"), "reach", write.path);
    }
    // Through the merged mount: an overlay does not notice changes to a layer below it.
    WriteFiles(launch.writes);
    WriteAll(command_socket_.get(), launch.command, "the command");
    shutdown(command_socket_.get(), SHUT_WR);

    Supervisor supervisor(config_.plan, launch, config_.build.no_exec,
                          broker_ ? &*broker_ : nullptr, host_,
                          config_.build.role == Role::kForked ? -1 : command_socket_.get());
    protocol::Exited exited =
        Watch(supervisor, std::chrono::milliseconds(launch.wall_milliseconds));
    EndTheRun();
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    for (const timeval time : {usage.ru_utime, usage.ru_stime}) {
      exited.cpu_seconds +=
          static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    }
    exited.largest_process_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    exited.denials = supervisor.denials();
    wire::Send(host_, exited);
    // Ending unmounts the sandbox, which would compete with the host as it makes its answer.
    pollfd host_left = {host_, POLLRDHUP};
    if (!config_.process_level()) TEMP_FAILURE_RETRY(poll(&host_left, 1, kLingerMilliseconds));
  }

 private:
  void EnterNamespaces() {
    if (config_.build.role != Role::kServer) MapOwnUser();
    scratch_ = EnterSandboxRoot(config_.plan, config_.build);
    Check(sethostname("sandbox", 7), "set the host name");
    BringUpLoopback();
    if (config_.supervised()) name_server_ = OpenNameServer(/*own_network=*/true);
    listeners_ = OpenListeners(config_.build, /*own_network=*/true);
    DropPrivileges();  // Last, because it forbids the steps above.
  }

  void EnterRunFolder() {
    Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    run_folder_ = config_.plan.scratch_folder + "/" + config_.build.disk_folder;
    scratch_ = Open(run_folder_, O_RDONLY | O_DIRECTORY);
    paths_ = PathMap::IntoRun(config_.plan.workspace, run_folder_);
    landlock_rules_ =
        PrepareRunFolder(config_.plan, config_.build, config_.layer_folder, run_folder_);
    view_ = MakeFileView(config_.plan, run_folder_);
    listeners_ = OpenListeners(config_.build, /*own_network=*/false);
    name_server_ = OpenNameServer(/*own_network=*/false);
  }

  void StartBroker() {
    SocketBroker& sockets = broker_.emplace(run_folder_, std::move(view_), command_).sockets();
    sockets.Offer(name_server_.get(), kNamePort);
    for (size_t i = 0; i < listeners_.size(); ++i) {
      const int listener = listeners_[i].get();
      sockets.Offer(listener, i == 0 ? PortOf(listener) : config_.build.forwarded_ports[i - 1]);
    }
    AnswerOnTheCallersCore(calls_.get());
  }

  // Builds the sandbox and hands the host its ends of it. False if the host has given it up.
  bool Prepare() {
    config_.process_level() ? EnterRunFolder() : EnterNamespaces();
    const UniqueFd own_pidfd = OpenPidfd(getpid());
    const UniqueFd proc = Open("/proc", O_RDONLY | O_DIRECTORY);
    // Made here so that they belong to the sandbox's user, who could not open /dev/stdout
    // otherwise.
    const Pipe input;
    const Pipe output;
    const Pipe errors;
    // One more for the report pipe.
    const uint64_t files =
        config_.build.disk_folder.empty() ? 0 : protocol::CountFiles(scratch_.get()) + 1;
    const std::string report_pipe = paths_.Apply(config_.plan.report_pipe);
    Check(mkfifo(report_pipe.c_str(), 0600), "create the report pipe");
    const UniqueFd report = Open(report_pipe, O_RDWR | O_NONBLOCK);
    Check(chmod(report_pipe.c_str(), 0200), "close the report pipe to readers");

    std::array<int, 3> stdio = {input.reader.get(), output.writer.get(), errors.writer.get()};
    if (config_.build.role == Role::kConsole) stdio[0] = stdio[1] = config_.channel.get();
    if (!StartCommand(stdio)) return false;
    if (config_.process_level()) StartBroker();
    std::vector<int> fds = {own_pidfd.get(),     proc.get(),         scratch_.get(),
                            input.writer.get(),  input.reader.get(), output.reader.get(),
                            errors.reader.get(), report.get()};
    for (const UniqueFd& listener : listeners_) fds.push_back(listener.get());
    Require(wire::Send(host_, protocol::Ready{getpid(), files}, fds),
            "pass descriptors to the host");
    listeners_.clear();
    return true;
  }

  bool StartCommand(std::array<int, 3> stdio) {
    std::array<int, 2> ends{};
    Check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
    command_socket_.Reset(ends[0]);
    UniqueFd commands_end(ends[1]);
    if (config_.build.role == Role::kForked) {
      AskForkServer(config_, {commands_end.get(), stdio[0], stdio[1], stdio[2]});
    } else if (Check(fork(), "start the command's process") == 0) {
      command_socket_.Reset();
      RunCommand(commands_end.get(), config_, stdio, landlock_rules_.get());
    }
    commands_end.Reset();

    std::array<pollfd, 2> watched = {{{command_socket_.get(), POLLIN}, {host_, POLLRDHUP}}};
    Check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait");
    if (watched[1].revents != 0) return false;
    std::optional<wire::Packet> heard = wire::Receive(command_socket_.get());
    Require(heard.has_value(), "hear from the command's process");
    wire::Packet answer = *std::move(heard);
    if (const auto failed = answer.As<protocol::Failed>())
      throw StepFailed(failed->step, failed->error);
    std::from_chars(answer.payload.data(), answer.payload.data() + answer.payload.size(), command_);
    if (command_ <= 0) throw StepFailed("prepare the process (" + answer.payload + ")", ECHILD);
    if (config_.supervised()) calls_ = std::move(answer.fds.at(0));
    return true;
  }

  // The one thing that the host asks during a run. False if it has given the run up instead.
  bool CountMemory() const {
    std::optional<protocol::Memory> memory =
        wire::Receive(host_).value_or(wire::Packet()).As<protocol::Memory>();
    if (!memory) return false;
    const UniqueFd proc = Open("/proc", O_PATH);
    for (const protocol::Resident& process : std::exchange(memory->uncounted, {})) {
      // One that is closed to init too counts in full, and one that has ended not at all.
      const std::optional<uint64_t> share = ProportionalMemory(proc.get(), process.entry);
      memory->bytes += share.value_or(errno == ENOENT || errno == ESRCH ? 0 : process.bytes);
    }
    return wire::Send(host_, *memory);
  }

  // Returns the command's status once it has ended.
  std::optional<int> Reap(Supervisor& supervisor) const {
    // All are heard before any goes on, so that busy threads cannot keep init here.
    std::vector<std::pair<pid_t, int>> changes;
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (thread == command_ && !WIFSTOPPED(status)) return status;
      changes.emplace_back(thread, status);
    }
    for (const auto& [thread, change] : changes) supervisor.OnStatus(thread, change);
    return std::nullopt;
  }

  // Reaps orphans and answers calls until the command ends. The time limit is kept here, so that it
  // holds while the host is stopped or busy in a callback.
  protocol::Exited Watch(Supervisor& supervisor, std::chrono::milliseconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, nullptr);  // NOLINT(concurrency-mt-unsafe): one thread.
    const UniqueFd signals(
        Check(signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children"));
    std::array<pollfd, 4> watched = {{{signals.get(), POLLIN},
                                      {host_, POLLIN},
                                      {calls_.get(), POLLIN},
                                      {name_server_.get(), POLLIN}}};
    watched[0].revents = POLLIN;  // For what happened before the signal was blocked.
    while ((watched[1].revents == 0 || CountMemory()) && !supervisor.saw_escape()) {
      if (watched[0].revents != 0) {
        signalfd_siginfo seen{};
        std::ignore = read(signals.get(), &seen, sizeof seen);
        if (const std::optional<int> status = Reap(supervisor)) return {.wait_status = *status};
      }
      const int64_t left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now())
              .count();
      const bool limited = limit.count() != 0;
      if (limited && left <= 0) return {.wait_status = SIGKILL, .timed_out = true};
      const int pause = limited ? static_cast<int>(std::min<int64_t>(left, INT_MAX)) : -1;
      Check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), pause)), "wait");
      if ((watched[2].revents & POLLIN) != 0) {
        if (const std::optional<HeldCall> call = HeldCall::Receive(calls_.get()))
          supervisor.Serve(*call);
      } else if (watched[2].revents != 0) {
        watched[2].fd = -1;  // No process has the filter any more.
      }
      const std::string name = watched[3].revents != 0 ? RefuseName(name_server_.get()) : "";
      // Libraries look up their own addresses, and that is no attempt to reach anything.
      if (!name.empty() && !name.ends_with(".arpa"))
        supervisor.Record({.kind = protocol::Denial::Kind::kLookup, .subject = name});
    }
    return {.wait_status = SIGKILL};
  }

  void EndTheRun() const {
    if (config_.process_level()) return EndDescendants();
    if (!KillRestOfNamespace()) return;
    while (waitpid(-1, nullptr, __WALL) > 0) continue;
  }

  InitConfig& config_;
  int host_;
  std::string run_folder_;  // Empty within namespaces.
  PathMap paths_;
  FileView view_;  // Until the broker has it.
  UniqueFd scratch_;
  UniqueFd landlock_rules_;
  UniqueFd name_server_;
  std::vector<UniqueFd> listeners_;
  std::optional<Broker> broker_;
  UniqueFd command_socket_;
  UniqueFd calls_;
  pid_t command_ = 0;
};

}  // namespace

void RunInit(InitConfig& config) {
  prctl(PR_SET_NAME, "patchvet-init");
  signal(SIGCHLD, SIG_DFL);
  Init(config).Run();
}

}  // namespace patchvet::launcher
