#include "dispatch/git/remote.h"

#include <algorithm>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/text.h"
#include "http/url.h"

namespace patchvet::dispatch {
namespace {

// What git, curl and ssh say of a fault that may pass.
constexpr std::string_view kPassing[] = {
    "Could not resolve", "Failed to connect",   "Couldn't connect", "timed out",    "Connection ",
    "returned error: 5", "returned error: 429", "HTTP 5",           "early EOF",    "Empty reply",
    "too slow",          "unreachable",         "cannot lock ref",  "Recv failure", "Send failure"};

bool MayPass(std::string_view complaints) {
  return std::ranges::any_of(kPassing, [&](auto sign) { return Contains(complaints, sign); });
}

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

}  // namespace

absl::StatusOr<Remote> Remote::Open(const Repository& repository, const std::string& name,
                                    const std::stop_token& stop, std::string token_variable) {
  if (name.starts_with('-') || name.find_first_of(std::string_view("\n\0", 2)) != name.npos)
    return InvalidArgument("the remote is neither a name nor a URL");
  Remote remote(repository, stop);
  remote.name_ = name;
  remote.token_variable_ = std::move(token_variable);
  if (Contains(name, ":") || name.starts_with('/') || name.starts_with('.')) {
    RETURN_IF_ERROR(CheckRemoteUrl(name));
    std::string url = RealPath(name).value_or(name);
    // Git would put a password on its helper's command line.
    if (const auto parsed = http::Url::ParseRemote(url);
        parsed && parsed->IsHttp() && parsed->password) {
      remote.own_login_ = {parsed->Origin(), parsed->user.value_or(""), *parsed->password};
      url = http::WithoutLogin(url);
    }
    remote.name_ = "patchvet-remote";
    remote.settings_ = {{"remote.patchvet-remote.url", url}};
  }
  remote.settings_.insert(remote.settings_.end(),
                          {{fmt::format("remote.{}.mirror", remote.name_), "false"},
                           {"core.hooksPath", "/dev/null"},
                           {"push.pushOption", ""},  // One of GitLab's merges the branch.
                           {"http.lowSpeedLimit", "1"},
                           {"http.lowSpeedTime", "300"}});
  ASSIGN_OR_RETURN(const std::string url, remote.Run({"ls-remote", "--get-url", remote.name_}));
  remote.url_ = Trim(url);
  if (remote.url_ == remote.name_) {
    return InvalidArgument("{} has no remote `{}`; name one, or a URL, with --remote",
                           repository.git_folder(), name);
  }
  return remote;
}

absl::StatusOr<ProgramOutput> Remote::RunAs(const GitAccess& login,
                                            const std::vector<std::string>& arguments) const {
  ASSIGN_OR_RETURN(GitConnection connection, GitConnection::To(url_, login));
  GitSettings& settings = connection.settings;
  settings.insert(settings.end(), settings_.begin(), settings_.end());
  // A login in the URL would win over the token.
  if (const auto address = http::Url::ParseRemote(url_);
      connection.login && address && address->user)
    settings.emplace_back(fmt::format("url.{}/{}.insteadOf", address->Origin(), address->path),
                          url_);
  // A remote's relative path starts at the checkout.
  const std::string& folder = repository_.git_folder();
  const std::string name = "git " + arguments.at(0);
  HostProgram git{.name = name,
                  .argv = {"git", "--git-dir", folder, "-C",
                           folder.ends_with("/.git") ? folder + "/.." : folder},
                  .env = connection.Environment(Inherited(token_variable_)),
                  .descriptors = {connection.login.get()},
                  // Gently, so that its helpers remove their lock files.
                  .descendants = HostProgram::Descendants::kTerminateIfAbandoned,
                  .hide_credentials = true,
                  .timeout = std::chrono::minutes(30),
                  .max_output = 16 << 20};
  git.argv.insert(git.argv.end(), arguments.begin(), arguments.end());
  return RunProgram(git, stop_);
}

absl::StatusOr<std::string> Remote::Run(const std::vector<std::string>& arguments) const {
  std::vector<const GitAccess*> logins = {&own_login_};
  const std::optional<http::Url> address = http::Url::ParseRemote(url_);
  if (!access_.token.empty() && address && address->Origin() == access_.origin)
    logins.insert(logins.begin(), &access_);
  std::string complaints;
  for (const GitAccess* login : logins) {
    ASSIGN_OR_RETURN(ProgramOutput output, RunAs(*login, arguments));
    if (output.exit_code == 0) return std::move(output.output);
    if (output.exit_code == 127)
      return absl::FailedPreconditionError("reaching a remote needs the git program; install git");
    if (complaints.empty()) complaints = output.errors;
    if (MayPass(complaints)) break;
  }
  if (http::ChannelOf(url_) == http::Channel::kExposed &&
      Contains(complaints, "could not read Username")) {
    complaints = "it wants a login, which is not sent over plain HTTP; use HTTPS or SSH";
  } else if (logins.size() > 1 && Contains(complaints, "Authentication failed")) {
    complaints = "it takes neither the token nor any credentials of git's";
  }
  complaints = http::WithoutCredentials(http::WithoutCredentials(complaints, own_login_.token),
                                        access_.token);
  return Error(
      MayPass(complaints) ? absl::StatusCode::kUnavailable : absl::StatusCode::kFailedPrecondition,
      "git {} failed at {}: {}", arguments[0],
      url_.empty() ? name_ : http::WithoutCredentials(url_), Abbreviate(Trim(complaints), 800));
}

absl::StatusOr<std::string> Remote::DefaultBranch() const {
  constexpr std::string_view kStart = "ref: refs/heads/";
  ASSIGN_OR_RETURN(const std::string listing, Run({"ls-remote", "--symref", name_, "HEAD"}));
  for (const std::string_view line : Lines(listing)) {
    if (line.starts_with(kStart) && line.ends_with("\tHEAD"))
      return ToValidUtf8(line.substr(kStart.size(), line.rfind('\t') - kStart.size()));
  }
  return InvalidArgument("{} has no default branch; name one with --target",
                         http::WithoutCredentials(url_));
}

absl::StatusOr<std::optional<CommitInfo>> Remote::Fetch(const std::string& reference) const {
  std::vector<std::string> arguments = {"ls-remote", name_, reference};
  // A busy project has a hundred thousand references to its requests.
  if (reference.starts_with("refs/heads/")) arguments.insert(arguments.begin() + 1, "--heads");
  ASSIGN_OR_RETURN(const std::string listing, Run(arguments));
  for (const std::string_view line : Lines(listing)) {
    const auto [id, name] = SplitOnce(line, "\t");
    if (name == reference) return Bring(reference, std::string(id));
  }
  return std::nullopt;
}

absl::StatusOr<CommitInfo> Remote::Bring(const std::string& name, const std::string& id) const {
  // Also where the commit is here: a fetch that was cut short may have left it without its files,
  // and git asks the remote for nothing that it has whole.
  RETURN_IF_ERROR(Run({"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
                       "--no-recurse-submodules", "--no-auto-gc", "--refmap=", name_, name})
                      .status());
  if (std::optional<CommitInfo> commit = repository_.Find(id)) return *std::move(commit);
  return Unavailable("{} moved while it was fetched", name);
}

absl::Status Remote::Push(const std::string& commit, const std::string& branch) const {
  // A lease on nothing: the push fails if the branch is there, even as an ancestor.
  return Run({"push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
              fmt::format("--force-with-lease=refs/heads/{}:", branch), name_,
              fmt::format("{}:refs/heads/{}", commit, branch)})
      .status();
}

}  // namespace patchvet::dispatch
