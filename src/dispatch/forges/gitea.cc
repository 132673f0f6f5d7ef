#include <algorithm>

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "base/text.h"
#include "dispatch/forges/github_style.h"
#include "dispatch/forges/signature.h"

namespace patchvet::dispatch {
namespace {

// Gitea has no limits of its own, but a proxy before it may.
std::optional<std::chrono::seconds> GiteaRateLimit(const http::Response& response) {
  if (response.status != 429) return std::nullopt;
  return TimeToWait(response);
}

class GiteaForge final : public GitHubStyleForge {
 public:
  GiteaForge(Api::Options options, const std::string& project)
      : GitHubStyleForge(std::move(options), project, "limit=50") {}

  absl::StatusOr<std::vector<Pull>> FindPulls(const std::string& branch,
                                              const std::string& target) const override {
    // The list has no filter for the branch, and the closed requests may be very many.
    const std::string open = fmt::format("{}/pulls?state=open&sort=oldest&{}", repo_, page_size_);
    ASSIGN_OR_RETURN(std::vector<Pull> pulls, PullsFrom(branch, api_.List(open), ReadPull));
    if (!pulls.empty()) return pulls;
    const std::string head = absl::StrReplaceAll(PercentEncode(branch), {{"%2F", "/"}});
    const absl::StatusOr<Document> closed =
        api_.Get(fmt::format("{}/pulls/{}/{}", repo_, PercentEncode(target), head));
    if (absl::IsNotFound(closed.status())) return pulls;
    RETURN_IF_ERROR(closed.status());
    return std::vector{ReadPull(*closed)};
  }

  absl::StatusOr<Pull> OpenPull(const NewPull& pull) const override {
    ASSIGN_OR_RETURN(const Document json,
                     api_.Send("POST", repo_ + "/pulls",
                               {{"title", (pull.draft ? "WIP: " : "") + pull.title},
                                {"body", pull.body},
                                {"head", pull.branch},
                                {"base", pull.target}}));
    return ReadPull(json);
  }

  absl::StatusOr<std::optional<double>> WhenLabelled(const v1::ForgeEvent& event,
                                                     const std::string& label) const override {
    // The issue and its timeline get their times a moment apart.
    const absl::Time since = absl::UnixEpoch() + absl::Seconds(event.time() - 2);
    ASSIGN_OR_RETURN(
        const std::vector<Document> timeline,
        api_.List(fmt::format("{}/issues/{}/timeline?since={}&{}", repo_, event.number(),
                              absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", since, absl::UTCTimeZone()),
                              page_size_)));
    std::optional<double> time;
    for (const Document& entry : timeline) {  // The oldest first.
      if (entry["type"].text != "label" ||
          AsciiLower(entry["label"]["name"].text) != AsciiLower(label)) {
        continue;
      }
      const bool added = entry["body"].text == "1" && entry["user"]["login"].text == event.sender();
      time = added ? std::optional(ReadTime(entry["created_at"].text)) : std::nullopt;
    }
    return time;
  }

  absl::StatusOr<bool> MayWrite(const User& user) const override {
    absl::StatusOr<bool> answer = GitHubStyleForge::MayWrite(user);
    if (!absl::IsPermissionDenied(answer.status())) return answer;
    // Those who can be assigned are those who may write, unless teams add to them.
    if (!Contains(Message(api_.Get(repo_ + "/teams").status()), "not owned by an organization")) {
      return Error(absl::StatusCode::kPermissionDenied,
                   "Gitea tells only its administrators who may write to an organisation's "
                   "repository, so the token's user must be one ({})",
                   Message(answer.status()));
    }
    ASSIGN_OR_RETURN(const Document writers, api_.Get(repo_ + "/assignees"));
    return std::ranges::any_of(
        writers.items, [&](const Document& writer) { return writer["login"].text == user.name; });
  }
};

std::string GiteaApiUrl(const std::string& site) { return site + "/api/v1"; }

std::unique_ptr<Forge> ConnectToGitea(Api::Options options, const std::string& project) {
  options.name = "Gitea";
  options.headers = {"Authorization: token " + options.token, "Accept: application/json"};
  options.rate_limit = GiteaRateLimit;
  return std::make_unique<GiteaForge>(std::move(options), project);
}

bool IsSignedByGitea(const Webhook& webhook, const std::string& secret) {
  return IsHexSignature(webhook.headers["x-gitea-signature"], secret, webhook.body);
}

WebhookEvent ReadGiteaEvent(const Webhook& webhook, const Document& payload) {
  WebhookEvent delivered = ReadGitHubStyleEvent(webhook.headers["x-gitea-event"], payload);
  delivered.delivery = webhook.headers["x-gitea-delivery"];
  // It comes for a new issue's labels too, and does not say which of them have changed.
  if (payload["action"].text != "label_updated") return delivered;
  for (const Document& label : payload["issue"]["labels"].items)
    delivered.labels.push_back(label["name"].text);
  return delivered;
}

}  // namespace

const ForgeKind& Gitea() {
  static const ForgeKind kKind{.name = "gitea",
                               .hosts = {"gitea.com", "codeberg.org"},
                               .token_variables = {"GITEA_TOKEN"},
                               .git_user = "oauth2",
                               .api_url = GiteaApiUrl,
                               .connect = ConnectToGitea,
                               .is_signed = IsSignedByGitea,
                               .read_event = ReadGiteaEvent};
  return kKind;
}

}  // namespace patchvet::dispatch
