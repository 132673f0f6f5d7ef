#include "generator/user_program.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/blind_child.h"
#include "base/credentials.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "patchvet/generator.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPatience = std::chrono::minutes(30);
constexpr size_t kLongestOutput = 64 << 20;

// Descriptor 3 is a socket of the host's. When that closes, for any reason, the watcher ends the
// group. The status comes back on it too, since a host that ignores SIGCHLD could not wait for it.
constexpr const char* kWrapper = R"({ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
[ -z "$1" ] || cd -- "$1" && /bin/sh -c "$2" 3>&-
echo $? >&3)";

// Whether there was anything.
bool ReadSome(UniqueFd& pipe, std::string& text) {
  std::array<char, 64 << 10> chunk;
  if (!pipe || !WaitReadable(pipe.get(), {})) return false;
  const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), chunk.data(), chunk.size()));
  if (size <= 0) pipe.Reset();
  text.append(chunk.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  return size > 0;
}

class CommandGenerator final : public Generator {
 public:
  explicit CommandGenerator(std::string command) : command_(std::move(command)) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const std::string question, ToJson(request));
    ASSIGN_OR_RETURN(const std::string printed, RunUserProgram({command_}, question + '\n', stop));
    v1::Reply reply;
    reply.set_text(ToValidUtf8(Secrets::OfHost().Mask(DecodeSavedText(printed), TextKind::kPatch)));
    return reply;
  }

 private:
  std::string command_;
};

}  // namespace

absl::StatusOr<std::string> RunUserProgram(const UserProgram& program, std::string_view input,
                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const UniqueFd request, SealedMemoryFile("patchvet-request", input));
  ASSIGN_OR_RETURN(FdPair output, OutputPipe());
  ASSIGN_OR_RETURN(FdPair errors, OutputPipe());
  ASSIGN_OR_RETURN(FdPair lifeline, SocketPair(SOCK_STREAM));
  std::vector<std::string> env = EnvironmentForGenerators();
  env.insert(env.end(), program.more_env.begin(), program.more_env.end());
  ASSIGN_OR_RETURN(
      const ChildProcess child,
      StartBlindChild({.argv = {"/bin/sh", "-c", kWrapper, "sh", program.folder, program.command},
                       .env = std::move(env),
                       .descriptors = {request.get(), output.theirs.get(), errors.theirs.get(),
                                       lifeline.theirs.get()}}));
  for (FdPair* pair : {&output, &errors, &lifeline}) pair->theirs.Reset();

  std::string printed;
  std::string complaints;
  std::string status;
  const Clock::time_point deadline = Clock::now() + kPatience;
  for (bool ended = false, more = true; !ended || more;) {
    if (stop.stop_requested()) return Cancelled();
    if (Clock::now() > deadline) return Unavailable("the generator did not finish in 30 minutes");
    if (printed.size() > kLongestOutput)
      return Unavailable("the generator printed more than 64 MiB");
    if (complaints.size() > 1 << 20) complaints.erase(0, complaints.size() / 2);
    std::array<pollfd, 3> watched = {
        {{output.ours.get(), POLLIN}, {errors.ours.get(), POLLIN}, {lifeline.ours.get(), POLLIN}}};
    if (!ended) poll(watched.data(), watched.size(), 50);
    ended = ended || ReadSome(lifeline.ours, status) || !lifeline.ours ||
            (child.WaitFor({}) && !WaitReadable(lifeline.ours.get(), {}));
    ReadSome(errors.ours, complaints);
    more = ReadSome(output.ours, printed);
  }
  if (Trim(status) == "0") return printed;
  while (complaints.size() < kLongestOutput && ReadSome(errors.ours, complaints)) continue;
  return Unavailable("the generator {}: {}",
                     status.empty() ? "was killed" : fmt::format("exited with {}", Trim(status)),
                     Abbreviate(Trim(Secrets::OfHost().Mask(complaints)), 800));
}

std::shared_ptr<Generator> MakeCommandGenerator(std::string command) {
  return std::make_shared<CommandGenerator>(std::move(command));
}

}  // namespace patchvet
