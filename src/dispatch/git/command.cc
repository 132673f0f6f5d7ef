#include "dispatch/git/command.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/blind_child.h"
#include "base/credentials.h"
#include "base/text.h"

namespace patchvet::dispatch {
namespace {

constexpr auto kPatience = std::chrono::minutes(30);
constexpr size_t kLongestOutput = 16 << 20;

// Descriptor 3 is a socket of the host's. When that closes, the watcher ends git with its helpers,
// gently enough for them to remove their lock files. The status comes back on it too, since a host
// that ignores SIGCHLD could not wait for it.
constexpr const char* kWrapper = R"({ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
git "$@" 3>&-
status=$?
kill $!
echo $status >&3)";

// These would point git at another repository, as in a hook, or make it log what it sends.
constexpr std::string_view kDropped[] = {
    "GIT_DIR=",       "GIT_WORK_TREE=",        "GIT_INDEX_FILE=", "GIT_COMMON_DIR=",
    "GIT_NAMESPACE=", "GIT_OBJECT_DIRECTORY=", "GIT_TRACE",       "GIT_CURL_VERBOSE="};

std::vector<std::string> Inherited(const std::string& withheld) {
  std::vector<std::string> env = EnvironmentForChildren();
  std::erase_if(env, [&](const std::string& variable) {
    const auto starts_it = [&](std::string_view start) { return variable.starts_with(start); };
    return starts_it(withheld + '=') || std::ranges::any_of(kDropped, starts_it);
  });
  return env;
}

// Whether there was anything.
bool ReadSome(UniqueFd& pipe, std::string& text) {
  std::array<char, 16 << 10> chunk;
  if (!pipe || !WaitReadable(pipe.get(), {})) return false;
  const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), chunk.data(), chunk.size()));
  if (size <= 0) pipe.Reset();
  text.append(chunk.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  return size > 0;
}

}  // namespace

absl::StatusOr<GitOutput> RunGit(const std::string& git_folder,
                                 const std::vector<std::string>& arguments,
                                 GitConnection connection, const std::string& withheld,
                                 const std::stop_token& stop) {
  connection.settings.emplace_back("core.hooksPath", "/dev/null");
  std::vector<std::string> argv = {"/bin/sh", "-c", kWrapper, "sh", "--git-dir", git_folder};
  // A remote's relative path starts at the checkout.
  const bool in_checkout = git_folder.ends_with("/.git");
  argv.insert(argv.end(), {"-C", in_checkout ? git_folder + "/.." : git_folder});
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  ASSIGN_OR_RETURN(FdPair printed, OutputPipe());
  ASSIGN_OR_RETURN(FdPair complaints, OutputPipe());
  ASSIGN_OR_RETURN(FdPair lifeline, SocketPair(SOCK_STREAM));
  ASSIGN_OR_RETURN(
      const ChildProcess child,
      StartBlindChild({.argv = std::move(argv),
                       .env = connection.Environment(Inherited(withheld)),
                       .descriptors = {-1, printed.theirs.get(), complaints.theirs.get(),
                                       lifeline.theirs.get(), connection.login.get()}}));
  for (FdPair* pair : {&printed, &complaints, &lifeline}) pair->theirs.Reset();

  // A helper's daemon may keep the pipes open, so it is the status that ends the wait.
  GitOutput output;
  std::string status;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (bool ended = false, more = true; !ended || more;) {
    if (stop.stop_requested()) return Cancelled();
    if (std::chrono::steady_clock::now() > deadline ||
        output.printed.size() + output.complaints.size() > kLongestOutput) {
      return Unavailable("git {} did not come to an end", arguments.at(0));
    }
    std::array<pollfd, 3> watched = {{{printed.ours.get(), POLLIN},
                                      {complaints.ours.get(), POLLIN},
                                      {lifeline.ours.get(), POLLIN}}};
    if (!ended) poll(watched.data(), watched.size(), 50);
    ended = ended || ReadSome(lifeline.ours, status) || !lifeline.ours ||
            (child.WaitFor({}) && !WaitReadable(lifeline.ours.get(), {}));
    more = ReadSome(printed.ours, output.printed);
    more = ReadSome(complaints.ours, output.complaints) || more;
  }
  if (Trim(status) == "127")
    return absl::FailedPreconditionError("reaching a remote needs the git program; install git");
  output.succeeded = Trim(status) == "0";
  return output;
}

}  // namespace patchvet::dispatch
