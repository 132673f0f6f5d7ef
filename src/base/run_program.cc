#include "base/run_program.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/blind_child.h"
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
