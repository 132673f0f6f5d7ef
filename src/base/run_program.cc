#include "base/run_program.h"

#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/background.h"
#include "base/child_process.h"
#include "base/credentials.h"
#include "base/file_system.h"
#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Descriptor 3 is a socket of the host's. When that closes, for any reason, the watcher signals the
// group. The status comes back on it too, since a host that ignores SIGCHLD could not wait for it.
constexpr const char* kKillingShell = R"({ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
"$@" 3>&-
echo $? >&3)";
constexpr const char* kTerminatingShell = R"({ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
"$@" 3>&-
status=$?
kill $!
echo $status >&3)";

bool HostShowsCredentials() {
  const std::string shown = ReadFile("/proc/self/environ").value_or("");
  const std::vector<std::string> others = VariablesWithTokens();
  return std::ranges::any_of(Split(shown, '\0'), [&](std::string_view variable) {
    const std::string_view name = variable.substr(0, variable.find('='));
    return variable.size() > name.size() + 1 &&
           (IsCredential(name) || std::ranges::count(others, name) > 0);
  });
}

// A domain must restrict something. Any rule on files would also forbid mounts, which agents need
// for sandboxes of their own.
UniqueFd MildestRuleset() {
  constexpr uint64_t kScopeSignal = 1 << 1;
  const struct {
    uint64_t files = 0;
    uint64_t network = 0;
    uint64_t scoped = kScopeSignal;
  } handled;
  return UniqueFd(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
}

// Starts a program of the user's that must not read the host's credentials through /proc.
// Patchvet's own programs have taken them out of there. A library may not, so where they still
// show, the child gets a Landlock domain (Linux 6.12), from which no other process can be inspected
// or signalled.
absl::StatusOr<ChildProcess> StartBlindChild(const ChildProcess::Options& options) {
  const UniqueFd ruleset = HostShowsCredentials() ? MildestRuleset() : UniqueFd();
  if (!ruleset) return ChildProcess::Start(options);
  // These settings belong to one thread and what it starts, so the host stays as it is.
  std::optional<absl::StatusOr<ChildProcess>> child;
  StartQuietThread([&] {
    // With either of these, root reads /proc from within a domain too. Other users have neither.
    for (const int capability : {CAP_SYS_ADMIN, CAP_PERFMON}) prctl(PR_CAPBSET_DROP, capability);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
      child.emplace(ErrnoError("cannot keep {} from reading /proc", options.argv.at(0)));
    } else {
      child.emplace(ChildProcess::Start(options));
    }
  }).join();
  return *std::move(child);
}

// Whether there was anything.
bool ReadAvailable(UniqueFd& pipe, std::string& text) {
  std::array<char, 64 << 10> chunk;
  if (!pipe || !WaitReadable(pipe.get(), {})) return false;
  const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), chunk.data(), chunk.size()));
  if (size <= 0) pipe.Reset();
  text.append(chunk.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  return size > 0;
}

}  // namespace

absl::StatusOr<ProgramOutput> RunProgram(const HostProgram& program, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kStep(20);
  ASSIGN_OR_RETURN(const UniqueFd input, SealedMemoryFile("patchvet-input", program.input));
  ASSIGN_OR_RETURN(FdPair output, OutputPipe());
  ASSIGN_OR_RETURN(FdPair errors, OutputPipe());
  FdPair lifeline;
  ChildProcess::Options options{.argv = program.argv, .env = program.env};
  const bool has_shell = program.descendants != HostProgram::Descendants::kLeave;
  if (has_shell) {
    ASSIGN_OR_RETURN(lifeline, SocketPair(SOCK_STREAM));
    const bool kills = program.descendants == HostProgram::Descendants::kKill;
    options.argv.insert(options.argv.begin(),
                        {"/bin/sh", "-c", kills ? kKillingShell : kTerminatingShell, "sh"});
  }
  options.descriptors = program.descriptors;
  options.descriptors.insert(
      options.descriptors.begin(),
      {input.get(), output.theirs.get(), errors.theirs.get(), lifeline.theirs.get()});
  ASSIGN_OR_RETURN(ChildProcess child, program.hide_credentials ? StartBlindChild(options)
                                                                : ChildProcess::Start(options));
  for (FdPair* pair : {&output, &errors, &lifeline}) pair->theirs.Reset();

  // A daemon may keep the pipes open, so it is the program's end that ends the wait.
  ProgramOutput result;
  std::string status;
  const auto start = std::chrono::steady_clock::now();
  for (bool ended = false, more = true; !ended || more;) {
    if (stop.stop_requested()) return Cancelled();
    if (program.timeout && std::chrono::steady_clock::now() - start > *program.timeout) {
      return Unavailable("{} did not finish in {} minutes", program.name, program.timeout->count());
    }
    if (program.while_running) program.while_running();
    std::array<pollfd, 3> watched = {
        {{output.ours.get(), POLLIN}, {errors.ours.get(), POLLIN}, {lifeline.ours.get(), POLLIN}}};
    if (!ended) {
      const bool is_silent = !output.ours && !errors.ours && !lifeline.ours;
      if (!is_silent) poll(watched.data(), watched.size(), kStep.count());
      ended = child.WaitFor(is_silent ? kStep : kStep.zero());
      ended |= ReadAvailable(lifeline.ours, status);
    }
    if (result.errors.size() > program.max_errors) result.errors.erase(0, result.errors.size() / 2);
    ReadAvailable(errors.ours, result.errors);
    more = ReadAvailable(output.ours, result.output);
    if (result.output.size() > program.max_output) {
      return Unavailable("{} printed more than {}", program.name, FormatSize(program.max_output));
    }
  }
  if (!has_shell) result.exit_code = child.Wait();
  if (const auto code = ParseNumber(Trim(status))) result.exit_code = static_cast<int>(*code);
  return result;
}

}  // namespace patchvet
