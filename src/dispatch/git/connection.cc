#include "dispatch/git/connection.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/numbers.h"
#include "http/url.h"

namespace patchvet::dispatch {
namespace {

constexpr const char* kHelper = R"(!f() { [ "$1" = get ] && IFS= read -r u && IFS= read -r p && )"
                                R"(printf 'username=%s\npassword=%s\n' "$u" "$p"; }; f <&4)";

absl::StatusOr<UniqueFd> SocketWith(const GitAccess& login) {
  constexpr int kMostLogins = 8;  // A partial clone's fetch starts further ones.
  ASSIGN_OR_RETURN(FdPair ends, SocketPair(SOCK_STREAM));
  std::string text;
  for (int i = 0; i < kMostLogins; ++i) text += fmt::format("{}\n{}\n", login.user, login.token);
  if (send(ends.ours.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
    return ErrnoError("cannot hand the token to git");
  return std::move(ends.theirs);
}

// Git has no setting against ~/.netrc, so it gets no home, but still the user's settings.
void HideNetrc(std::vector<std::string>& variables) {
  const std::string home = HostVariable("HOME");
  variables.insert(variables.end(), {"HOME=/nonexistent", "NETRC=/dev/null"});
  if (HostVariable("XDG_CONFIG_HOME").empty())
    variables.push_back(fmt::format("XDG_CONFIG_HOME={}/.config", home));
  if (HostVariable("GIT_CONFIG_GLOBAL").empty() && Exists(home + "/.gitconfig"))
    variables.push_back(fmt::format("GIT_CONFIG_GLOBAL={}/.gitconfig", home));
}

}  // namespace

absl::Status CheckRemoteUrl(const std::string& url) {
  if (http::ChannelOf(url) != http::Channel::kExposed || !http::HoldsCredentials(url))
    return absl::OkStatus();
  return InvalidArgument("{} is plain HTTP, where its login can be overheard; use HTTPS or SSH",
                         http::WithoutCredentials(url));
}

absl::StatusOr<GitConnection> GitConnection::To(const std::string& url, const GitAccess& login) {
  RETURN_IF_ERROR(CheckRemoteUrl(url));
  GitConnection connection;
  GitSettings& settings = connection.settings;
  const http::Channel channel = http::ChannelOf(url);
  // Or a redirect or a `pushurl` could lead there.
  if (channel == http::Channel::kOther) settings.emplace_back("protocol.http.allow", "never");
  if (channel == http::Channel::kLoopback) connection.variables = {"no_proxy=*", "NO_PROXY=*"};
  if (channel != http::Channel::kExposed && login.origin.empty()) return connection;

  // No helper of the user's is left to answer, or to store the token.
  settings.emplace_back("credential.helper", "");
  if (const std::optional<http::Url> address = http::Url::ParseRemote(url))
    settings.emplace_back(fmt::format("http.{}/{}.extraHeader", address->Origin(), address->path),
                          "");
  connection.variables.emplace_back("GIT_ASKPASS=");
  if (channel == http::Channel::kExposed) {
    HideNetrc(connection.variables);
    return connection;
  }
  // For this origin alone, whatever it redirects to.
  settings.emplace_back(fmt::format("credential.{}.helper", login.origin), kHelper);
  ASSIGN_OR_RETURN(connection.login, SocketWith(login));
  return connection;
}

std::vector<std::string> GitConnection::Environment(std::vector<std::string> inherited) const {
  std::vector<std::string> own = variables;
  own.insert(own.end(), {"GIT_TERMINAL_PROMPT=0", "LC_ALL=C"});
  uint64_t count = ParseNumber(HostVariable("GIT_CONFIG_COUNT")).value_or(0);
  for (const auto& [key, value] : settings) {
    own.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, key));
    own.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count++, value));
  }
  own.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
  for (std::string& variable : own) {
    const std::string start = variable.substr(0, variable.find('=') + 1);
    std::erase_if(inherited, [&](const std::string& other) { return other.starts_with(start); });
    inherited.push_back(std::move(variable));
  }
  return inherited;
}

}  // namespace patchvet::dispatch
