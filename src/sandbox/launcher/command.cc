#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>

#include "base/posix.h"
#include "sandbox/launcher/filter.h"
#include "sandbox/launcher/process_level.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/system.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using Role = protocol::Build::Role;

constexpr int kServerChannel = 3;

// At the process level the kernel counts all the user's processes, so this only stops a flood
// until the host, which counts the run's own, has seen it.
rlim_t ProcessLimit(const InitConfig& config) {
  constexpr rlim_t kRoomForOthers = 2048;
  if (!config.process_level()) return config.build.process_rlimit;
  const std::string load = ReadPath("/proc/loadavg");
  return config.build.process_rlimit + kRoomForOthers +
         std::strtoul(load.c_str() + (load.find('/') + 1), nullptr, 10);
}

// Returns the filter's listener, if it has one.
UniqueFd PrepareCommand(const InitConfig& config, std::array<int, 3> stdio, int landlock_rules) {
  const protocol::Build& build = config.build;
  for (const UniqueFd& cgroup : config.cgroups) WriteAll(cgroup.get(), "0", "to a cgroup");
  if (build.process_rlimit != 0) LowerLimit(RLIMIT_NPROC, ProcessLimit(config));
  LowerLimit(RLIMIT_FSIZE, build.disk_limit);
  signal(SIGXFSZ, SIG_IGN);  // A write past the limit is then an ordinary error.
  Check(setsid(), "start a session");
  for (int fd = 0; fd < 3; ++fd) Check(dup2(stdio[fd], fd), "set a standard stream");
  // The fork server's parent is not a PID 1, so its death would not end the server by itself.
  if (build.role == Role::kServer) Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the server");
  if (config.process_level()) {
    ApplyLandlock(landlock_rules);
    Check(prctl(PR_SET_DUMPABLE, 1), "let init trace the command");
  }
  return LoadFilter(FilterFor(config.plan, build, config.audited), config.supervised());
}

std::vector<std::string> ReadFields(int socket) {
  const std::string bytes = ReadToEnd(socket);
  std::vector<std::string> fields;
  for (size_t at = 0; at < bytes.size(); at += fields.back().size() + 1) {
    fields.emplace_back(bytes.c_str() + at);
  }
  return fields;
}

// Exits as a shell does when it cannot run a program.
[[noreturn]] void Refuse(const std::string& step) {
  const int error = errno;
  const std::string message = "patchvet: cannot " + step + ": " + strerrordesc_np(error) + "\n";
  WriteAll(STDERR_FILENO, message, "an error");
  _exit(error == ENOENT ? 127 : 126);
}

}  // namespace

void RunCommand(int socket, const InitConfig& config, std::array<int, 3> stdio,
                int landlock_rules) {
  try {
    const UniqueFd listener = PrepareCommand(config, stdio, landlock_rules);
    const bool sent = wire::SendPacket(socket, protocol::kCommandReady, std::to_string(getpid()),
                                       listener ? std::vector{listener.get()} : std::vector<int>());
    // Descriptors that are on their way count toward the limit too, for all the user's processes.
    Require(sent, "pass descriptors to init");
  } catch (const StepFailed& failure) {
    wire::Send(socket, protocol::Failed{failure.step, failure.error});
    _exit(1);
  }

  // Only now, because it stops each message for a tracer, which init was not yet.
  if (config.process_level()) LoadFilter(config.plan.process_filter, /*listen=*/false);

  const std::vector<std::string> fields = ReadFields(socket);
  if (fields.size() < 3) _exit(0);  // The sandbox was not needed after all.
  const auto first_variable = fields.begin() + 2 + std::stol(fields[1]);
  const std::vector<std::string> argv(fields.begin() + 2, first_variable);
  const std::vector<std::string> env(first_variable, fields.end());

  int first_closed = 3;
  if (config.build.role == Role::kServer) {
    first_closed = dup2(config.channel.get(), kServerChannel) + 1;
    fcntl(kServerChannel, F_SETFD, 0);
  }
  // On exec and no sooner: by that, init knows that the command has started.
  constexpr unsigned kOnExec = 1 << 2;
  if (syscall(SYS_close_range, first_closed, ~0U, kOnExec) != 0) Refuse("close descriptors");
  if (chdir(fields[0].c_str()) != 0) Refuse("enter " + fields[0]);
  std::vector<char*> variables = CStrings(env);
  environ = variables.data();  // So that execvp searches the command's own PATH.
  execvp(argv[0].c_str(), CStrings(argv).data());
  Refuse("run " + argv[0]);
}

}  // namespace patchvet::launcher
