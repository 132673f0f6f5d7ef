#include "dispatch/forges/location.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "dispatch/forges/github_app.h"
#include "http/url.h"

namespace patchvet::dispatch {
namespace {

std::string TokenIn(const std::string& variable) {
  return std::string(Trim(HostVariable(variable.c_str())));
}

// GitHub and GitLab serve SSH on port 443 under other names.
std::string SiteHost(const http::Url& remote) {
  const std::string rest = remote.host.substr(remote.host.find('.') + 1);
  const bool alias = !remote.IsHttp() && ForgeAt(rest) != nullptr &&
                     (remote.host.starts_with("ssh.") || remote.host.starts_with("altssh."));
  return alias ? rest : remote.host;
}

// The forge's pages, and the project's name there.
std::pair<std::string, std::string> SplitRemote(const http::Url& remote, const ForgeKind& kind,
                                                const std::optional<http::Url>& api) {
  std::string_view path = remote.path;
  if (path.ends_with(".git")) path.remove_suffix(4);
  if (!remote.IsHttp()) return {"https://" + SiteHost(remote), std::string(path)};
  // A forge may live in a folder of its host, as its API then does.
  std::string_view folder = Parent(Parent(path));
  if (kind.has_subgroups) folder = api ? Parent(Parent(api->path)) : "";
  if (folder.empty() || !IsWithin(path, folder)) return {remote.Origin(), std::string(path)};
  return {JoinPath(remote.Origin(), folder), RelativePath(path, folder)};
}

}  // namespace

absl::Status ForgeLocation::Complete(const std::string& remote_url) {
  const std::optional<http::Url> remote = http::Url::ParseRemote(remote_url);
  const std::string shown = http::WithoutCredentials(remote_url);
  const ForgeKind* kind = remote ? ForgeAt(SiteHost(*remote)) : nullptr;
  if (!forge.empty()) {
    ASSIGN_OR_RETURN(kind, ForgeNamed(forge));
  }
  if (kind == nullptr)
    return InvalidArgument("say which forge {} is on, with --forge github, gitlab or gitea", shown);
  forge = kind->name;

  if (remote) {
    const auto [site, name] = SplitRemote(*remote, *kind, http::Url::ParseRemote(api_url));
    if (project.empty()) project = name;
    if (api_url.empty()) api_url = kind->api_url(site);
  }
  if (api_url.empty() || project.empty()) {
    return InvalidArgument("{} does not tell where the project is; give `api_url` and `project`",
                           shown);
  }
  const std::optional<http::Url> api = http::Url::ParseRemote(api_url);
  if (!api || !api->IsHttp() || api->user || api_url.find_first_of("?#") != std::string::npos)
    return InvalidArgument("`api_url` must be an HTTPS or HTTP URL, with no user and no query");
  if (http::ChannelOf(api->Origin()) == http::Channel::kExposed) {
    return InvalidArgument(
        "{} is plain HTTP, where a token can be overheard; use HTTPS, or give a tunnel to "
        "localhost as `api_url`",
        api->Origin());
  }
  static const LazyRE2 kProject = {R"(\.?[\w-][\w.+-]*(/\.?[\w-][\w.+-]*)+)"};
  if (!RE2::FullMatch(project, *kProject) ||
      (!kind->has_subgroups && std::ranges::count(project, '/') != 1)) {
    return InvalidArgument("the project `{}` is not of the form OWNER/NAME; give `project`",
                           Abbreviate(project, 200));
  }

  if (token_variable.empty()) {
    const auto set = std::ranges::find_if(kind->token_variables,
                                          [](const char* name) { return !TokenIn(name).empty(); });
    token_variable = set != kind->token_variables.end() ? *set : kind->token_variables.front();
  }
  // Not shown, in case it is the token itself.
  static const LazyRE2 kName = {R"([A-Za-z_]\w*)"};
  if (!RE2::FullMatch(token_variable, *kName))
    return InvalidArgument("`token_variable` must be the name of a variable");
  return absl::OkStatus();
}

absl::StatusOr<std::string> ForgeLocation::Token(const std::stop_token& stop) const {
  const std::optional<http::Url> api = http::Url::ParseRemote(api_url);
  std::string token = TokenIn(token_variable);
  // A variable of the user's choosing is meant to keep other logins from this forge.
  if (!token.empty() || !api || forge != GitHub().name ||
      token_variable != GitHub().token_variables.front()) {
    return token;
  }
  return GitHubAppToken(*api, project, stop);
}

absl::StatusOr<std::unique_ptr<Forge>> ForgeLocation::Connect(const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const ForgeKind* kind, ForgeNamed(forge));
  const std::optional<http::Url> api = http::Url::ParseRemote(api_url);
  if (!api) return InvalidArgument("`api_url` is not a URL");
  ASSIGN_OR_RETURN(std::string token, Token(stop));
  if (token.empty()) {
    // Tokens have lower-case letters, and one may have been given in place of the name.
    const bool is_a_name = std::ranges::none_of(token_variable, [](char c) { return c >= 'a'; });
    return InvalidArgument("set {} to a token for {}",
                           is_a_name ? token_variable : "the variable that `token_variable` names",
                           api->Origin());
  }
  Api::Options options{.root = *api, .token = std::move(token), .stop = stop};
  if (kind == &GitHub())
    options.current_token = [location = *this, stop] { return location.Token(stop); };
  return kind->connect(std::move(options), project);
}

GitAccess ForgeLocation::Access(const std::stop_token& stop) const {
  const absl::StatusOr<const ForgeKind*> kind = ForgeNamed(forge);
  std::optional<http::Url> site = http::Url::ParseRemote(api_url);
  if (!kind.ok() || !site) return {};
  // GitHub's API has a host of its own.
  http::Url parent = *site;
  parent.host.erase(0, parent.host.find('.') + 1);
  if ((*kind)->api_url(parent.Origin()) == site->Origin()) site = parent;
  return {site->Origin(), std::string((*kind)->git_user), Token(stop).value_or("")};
}

}  // namespace patchvet::dispatch
