#include "dispatch/forges/github_app.h"

#include <ctime>
#include <map>
#include <mutex>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "base/file_system.h"
#include "base/text.h"
#include "dispatch/forges/forge.h"
#include "dispatch/forges/signature.h"

namespace patchvet::dispatch {
namespace {

struct InstallationToken {
  std::string text;
  double expires = 0;
};

absl::StatusOr<std::string> WebTokenOf(const std::string& app) {
  // A variable often cannot hold line ends.
  const std::string key =
      absl::StrReplaceAll(HostVariable("GITHUB_APP_PRIVATE_KEY"), {{"\\n", "\n"}});
  // GitHub allows ten minutes, and its clock may differ.
  const nlohmann::json claims = {
      {"iss", app}, {"iat", time(nullptr) - 60}, {"exp", time(nullptr) + 480}};
  const std::string text = absl::WebSafeBase64Escape(R"({"alg":"RS256","typ":"JWT"})") + '.' +
                           absl::WebSafeBase64Escape(claims.dump());
  const std::string signature = SignWithRsa(key, text);
  if (signature.empty())
    return InvalidArgument("GITHUB_APP_PRIVATE_KEY must hold the text of the App's .pem file");
  return text + '.' + absl::WebSafeBase64Escape(signature);
}

}  // namespace

absl::StatusOr<std::string> GitHubAppToken(const http::Url& api, const std::string& project,
                                           const std::stop_token& stop) {
  constexpr double kLeastSecondsLeft = 1800;
  const std::string app = ToValidUtf8(Trim(HostVariable("GITHUB_APP_ID")));
  if (app.empty()) return "";
  static std::mutex mutex;
  static auto* const kTokens = new std::map<std::string, InstallationToken>;
  const std::string key = fmt::format("{} {} {} {}", app, api.Origin(), api.path, project);
  if (const std::lock_guard lock(mutex);
      (*kTokens)[key].expires - static_cast<double>(time(nullptr)) > kLeastSecondsLeft) {
    return (*kTokens)[key].text;
  }
  ASSIGN_OR_RETURN(const std::string web_token, WebTokenOf(app));
  const Api as_app(GitHubOptions({.root = api, .token = web_token, .stop = stop}));
  const absl::StatusOr<Document> installation = as_app.Get("/repos/" + project + "/installation");
  if (absl::IsNotFound(installation.status()))
    return InvalidArgument("the GitHub App {} is not installed in {}", app, project);
  RETURN_IF_ERROR(installation.status());
  ASSIGN_OR_RETURN(const Document made,
                   as_app.Send("POST",
                               fmt::format("/app/installations/{}/access_tokens",
                                           PercentEncode((*installation)["id"].text)),
                               {}));
  const std::lock_guard lock(mutex);
  (*kTokens)[key] = {made["token"].text, ReadTime(made["expires_at"].text)};
  return made["token"].text;
}

}  // namespace patchvet::dispatch
