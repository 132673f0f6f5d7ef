// GitHub, and GitHub Enterprise.
#include "base/text.h"
#include "dispatch/forges/github_style.h"
#include "dispatch/forges/signature.h"

namespace patchvet::dispatch {
namespace {

// A limit comes as 403 or 429. The secondary ones may have no header at all.
std::optional<std::chrono::seconds> GitHubRateLimit(const http::Response& response) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  if (response.headers["x-ratelimit-remaining"] == "0")
    return TimeToWait(response, "x-ratelimit-reset");
  if (response.status == 429 || response.RetryAfter() || Contains(response.body, "rate limit"))
    return TimeToWait(response);
  return std::nullopt;
}

class GitHubForge final : public GitHubStyleForge {
 public:
  GitHubForge(Api::Options options, const std::string& project)
      : GitHubStyleForge(std::move(options), project, "per_page=100"),
        owner_(project.substr(0, project.find('/'))) {}

  absl::StatusOr<std::vector<Pull>> FindPulls(const std::string& branch,
                                              const std::string& /*target*/) const override {
    const std::string path = fmt::format("{}/pulls?state=all&head={}&{}", repo_,
                                         PercentEncode(owner_ + ':' + branch), page_size_);
    return PullsFrom(branch, api_.List(path), ReadPull);
  }

  absl::StatusOr<Pull> OpenPull(const NewPull& pull) const override {
    const absl::StatusOr<Document> json = api_.Send("POST", repo_ + "/pulls",
                                                    {{"title", pull.title},
                                                     {"body", pull.body},
                                                     {"head", pull.branch},
                                                     {"base", pull.target},
                                                     {"draft", pull.draft}});
    // It comes as 422, like any other invalid field.
    if (Contains(Message(json.status()), "pull request already exists"))
      return absl::AlreadyExistsError(json.status().message());
    // Some plans have no drafts in private repositories.
    if (pull.draft && Contains(AsciiLower(Message(json.status())), "draft pull requests are not"))
      return OpenPull({pull.branch, pull.target, "Draft: " + pull.title, pull.body});
    RETURN_IF_ERROR(json.status());
    return ReadPull(*json);
  }

 private:
  std::string owner_;
};

std::string GitHubApiUrl(const std::string& site) {
  constexpr std::string_view kScheme = "https://";
  if (site == "https://github.com" || (site.starts_with(kScheme) && site.ends_with(".ghe.com")))
    return "https://api." + site.substr(kScheme.size());
  return site + "/api/v3";
}

std::unique_ptr<Forge> ConnectToGitHub(Api::Options options, const std::string& project) {
  return std::make_unique<GitHubForge>(GitHubOptions(std::move(options)), project);
}

bool IsSignedByGitHub(const Webhook& webhook, const std::string& secret) {
  constexpr std::string_view kStart = "sha256=";
  const std::string signature = webhook.headers["x-hub-signature-256"];
  return signature.starts_with(kStart) &&
         IsHexSignature(signature.substr(kStart.size()), secret, webhook.body);
}

WebhookEvent ReadGitHubEvent(const Webhook& webhook, const Document& payload) {
  WebhookEvent delivered = ReadGitHubStyleEvent(webhook.headers["x-github-event"], payload);
  delivered.delivery = webhook.headers["x-github-delivery"];
  if (const Document& group = payload["merge_group"];
      payload["action"].text == "checks_requested") {
    delivered.event.set_kind(v1::ForgeEventKind::MERGE_GROUP);
    delivered.event.set_head(group["head_sha"].text);
    delivered.event.set_reference(group["head_ref"].text);
    delivered.event.set_base(group["base_sha"].text);
  }
  // It comes for each label of a new issue too.
  if (payload["action"].text == "labeled") delivered.labels = {payload["label"]["name"].text};
  return delivered;
}

}  // namespace

Api::Options GitHubOptions(Api::Options options) {
  options.name = "GitHub";
  options.headers = {"Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28"};
  if (!options.current_token) options.current_token = [token = options.token] { return token; };
  options.rate_limit = GitHubRateLimit;
  return options;
}

const ForgeKind& GitHub() {
  static const ForgeKind kKind{.name = "github",
                               .hosts = {"github.com"},
                               .token_variables = {"GITHUB_TOKEN", "GH_TOKEN"},
                               .git_user = "x-access-token",
                               .api_url = GitHubApiUrl,
                               .connect = ConnectToGitHub,
                               .is_signed = IsSignedByGitHub,
                               .read_event = ReadGitHubEvent};
  return kKind;
}

}  // namespace patchvet::dispatch
