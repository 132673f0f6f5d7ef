#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>

#include "base/c_strings.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using Role = protocol::Build::Role;

constexpr int kServerChannel = 3;

void PrepareBody(const protocol::Build& build, const BuildDescriptors& fds,
                 std::array<int, 3> stdio) {
  for (const UniqueFd& cgroup : fds.cgroups) WriteAll(cgroup.get(), "0", "to a cgroup");
  if (build.process_rlimit != 0) LowerLimit(RLIMIT_NPROC, build.process_rlimit);
  LowerLimit(RLIMIT_FSIZE, build.disk_limit);
  signal(SIGXFSZ, SIG_IGN);  // A write past the limit is then an ordinary error.
  Check(setsid(), "start a session");
  for (int fd = 0; fd < 3; ++fd) Check(dup2(stdio[fd], fd), "set a standard stream");
  // The fork server's parent is not a PID 1, so its death would not end the server by itself.
  if (build.role == Role::kServer) Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the server");
}

std::vector<std::string> ReadFields(int socket) {
  std::string bytes;
  std::array<char, 8192> chunk;
  for (ssize_t size = 0; (size = read(socket, chunk.data(), chunk.size())) > 0;) {
    bytes.append(chunk.data(), static_cast<size_t>(size));
  }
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

void RunBody(int socket, const protocol::Build& build, const BuildDescriptors& fds,
             std::array<int, 3> stdio) {
  try {
    PrepareBody(build, fds, stdio);
    WriteAll(socket, std::to_string(getpid()), "to init");
  } catch (const StepFailed& failure) {
    WriteAll(socket, "cannot " + failure.step + ": " + strerrordesc_np(failure.error), "to init");
    _exit(1);
  }

  const std::vector<std::string> fields = ReadFields(socket);
  if (fields.size() < 3) _exit(0);  // The sandbox was not needed after all.
  const auto first_variable = fields.begin() + 2 + std::stol(fields[1]);
  const std::vector<std::string> argv(fields.begin() + 2, first_variable);
  const std::vector<std::string> env(first_variable, fields.end());

  int first_closed = 3;
  if (build.role == Role::kServer) first_closed = dup2(fds.channel.get(), kServerChannel) + 1;
  if (syscall(SYS_close_range, first_closed, ~0U, 0) != 0) Refuse("close descriptors");
  if (chdir(fields[0].c_str()) != 0) Refuse("enter " + fields[0]);
  std::vector<char*> variables = CStrings(env);
  environ = variables.data();  // So that execvp searches the command's own PATH.
  execvp(argv[0].c_str(), CStrings(argv).data());
  Refuse("run " + argv[0]);
}

}  // namespace patchvet::launcher
