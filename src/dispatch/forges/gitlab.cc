#include <algorithm>

#include <absl/strings/escaping.h>

#include "base/numbers.h"
#include "base/text.h"
#include "dispatch/forges/forge.h"
#include "dispatch/forges/signature.h"

namespace patchvet::dispatch {
namespace {

std::optional<std::chrono::seconds> GitLabRateLimit(const http::Response& response) {
  if (response.status != 429) return std::nullopt;
  return TimeToWait(response, "ratelimit-reset");
}

Pull ReadPull(const Document& json) {
  const std::string& state = json["state"].text;  // "locked" is on its way to be merged.
  return {.number = json["iid"].Number(),
          .url = json["web_url"].text,
          .state = state == "merged"   ? Pull::State::kMerged
                   : state == "closed" ? Pull::State::kClosed
                                       : Pull::State::kOpen,
          .draft = json["draft"].text == "true",
          .body = json["description"].text,
          .target = json["target_branch"].text,
          .branch = json["source_branch"].text,
          .head = json["sha"].text,
          .from_fork = json["source_project_id"].text != json["target_project_id"].text,
          .source_project = json["source_project_id"].text,
          .closed_at = ReadTime(json[state == "merged" ? "merged_at" : "closed_at"].text)};
}

bool IsOutOfReach(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsPermissionDenied(status);
}

class GitLabForge final : public Forge {
 public:
  GitLabForge(Api::Options options, const std::string& project)
      : api_(std::move(options)), project_("/projects/" + PercentEncode(project)) {}

  absl::StatusOr<std::vector<Pull>> FindPulls(const std::string& branch,
                                              const std::string& /*target*/) const override {
    const std::string path =
        fmt::format("{}/merge_requests?state=all&source_branch={}&per_page=100", project_,
                    PercentEncode(branch));
    return PullsFrom(branch, api_.List(path), ReadPull);
  }

  absl::StatusOr<Pull> GetPull(uint32_t number) const override {
    ASSIGN_OR_RETURN(const Document json, api_.Get(PathOf(number)));
    return ReadPull(json);
  }

  absl::StatusOr<Pull> OpenPull(const NewPull& pull) const override {
    const absl::StatusOr<Document> json =
        api_.Send("POST", project_ + "/merge_requests",
                  {{"title", (pull.draft ? "Draft: " : "") + pull.title},
                   {"description", pull.body},
                   {"source_branch", pull.branch},
                   {"target_branch", pull.target}});
    // It comes as 400, while GitLab's list of branches is older than the push.
    if (Contains(Message(json.status()), "source_branch does not exist"))
      return absl::NotFoundError(json.status().message());
    RETURN_IF_ERROR(json.status());
    return ReadPull(*json);
  }

  absl::Status ClosePull(uint32_t number) const override {
    return api_.Send("PUT", PathOf(number), {{"state_event", "close"}}).status();
  }

  std::string HeadReference(uint32_t number) const override {
    return fmt::format("refs/merge-requests/{}/head", number);
  }

  absl::StatusOr<std::vector<User>> Approvers(uint32_t number) const override {
    ASSIGN_OR_RETURN(const Document json, api_.Get(PathOf(number) + "/approvals"));
    std::vector<User> approvers;
    for (const Document& approval : json["approved_by"].items)
      approvers.push_back({approval["user"]["username"].text, approval["user"]["id"].text});
    return approvers;
  }

  absl::StatusOr<std::string> LastStatus(const Pull& pull) const override {
    ASSIGN_OR_RETURN(const std::vector<Place> places, PlacesOf(pull));
    for (const Place& place : places) {
      const absl::StatusOr<std::vector<Document>> statuses = api_.List(fmt::format(
          "{}/repository/commits/{}/statuses?name={}&ref={}&per_page=100{}", place.project,
          PercentEncode(place.commit), kStatusName, PercentEncode(place.ref),
          place.pipeline.empty() ? "" : "&pipeline_id=" + PercentEncode(place.pipeline)));
      if (IsOutOfReach(statuses.status())) continue;
      RETURN_IF_ERROR(statuses.status());
      const auto newest = std::ranges::max_element(
          *statuses, {}, [](const Document& status) { return ParseNumber(status["id"].text); });
      if (newest != statuses->end()) return (*newest)["description"].text;
      if (!place.pipeline.empty()) break;  // One anywhere else would block nothing.
    }
    return "";
  }

  absl::Status SetStatus(const Pull& pull, const CommitStatus& status) const override {
    absl::Status result;
    ASSIGN_OR_RETURN(const std::vector<Place> places, PlacesOf(pull));
    for (const Place& place : places) {
      result = SetStatusAt(place, status);
      if (!IsOutOfReach(result)) break;
    }
    return result;
  }

  absl::StatusOr<bool> MayWrite(const User& user) const override {
    constexpr uint32_t kDeveloper = 30;
    if (!ParseNumber(user.id)) return false;
    const absl::StatusOr<Document> member = api_.Get(project_ + "/members/all/" + user.id);
    if (absl::IsNotFound(member.status())) return false;
    RETURN_IF_ERROR(member.status());
    return (*member)["access_level"].Number() >= kDeveloper;
  }

  absl::StatusOr<std::vector<std::string>> Comments(uint32_t issue) const override {
    return api_.ListBodies(fmt::format("{}/issues/{}/notes?per_page=100", project_, issue));
  }

  absl::Status AddComment(uint32_t issue, const std::string& text) const override {
    return api_.Send("POST", fmt::format("{}/issues/{}/notes", project_, issue), {{"body", text}})
        .status();
  }

 private:
  struct Place {
    std::string project;
    std::string ref;
    std::string commit;
    std::string pipeline;
  };

  std::string PathOf(uint32_t number) const {
    return fmt::format("{}/merge_requests/{}", project_, number);
  }

  // Only the request's head pipeline can block its merge. That may have started since `pull` was
  // read. Empty unless it is a merge request pipeline, of `pull.head` or of a merge of that.
  absl::StatusOr<std::vector<Place>> OwnPipelineOf(const Pull& pull) const {
    ASSIGN_OR_RETURN(const Document now, api_.Get(PathOf(pull.number)));
    const Document& pipeline = now["head_pipeline"];
    const std::string& owner = pipeline["project_id"].text;
    const Place place{
        owner == now["target_project_id"].text ? project_ : "/projects/" + PercentEncode(owner),
        pipeline["ref"].text, pipeline["sha"].text, pipeline["id"].text};
    if (!place.ref.starts_with("refs/merge-requests/")) return std::vector<Place>();
    if (place.commit == pull.head) return std::vector{place};
    const absl::StatusOr<Document> merge =
        api_.Get(place.project + "/repository/commits/" + PercentEncode(place.commit));
    if (IsOutOfReach(merge.status())) return std::vector<Place>();
    RETURN_IF_ERROR(merge.status());
    return (*merge)["parent_ids"].At(1).text == pull.head ? std::vector{place}
                                                          : std::vector<Place>();
  }

  // The best first. A branch's pipeline is in its own project, and the token may not reach a fork.
  absl::StatusOr<std::vector<Place>> PlacesOf(const Pull& pull) const {
    ASSIGN_OR_RETURN(std::vector<Place> places, OwnPipelineOf(pull));
    if (pull.from_fork)
      places.push_back({"/projects/" + PercentEncode(pull.source_project), pull.branch, pull.head});
    places.push_back(
        {project_, pull.from_fork ? HeadReference(pull.number) : pull.branch, pull.head});
    return places;
  }

  absl::Status SetStatusAt(const Place& place, const CommitStatus& status) const {
    // In the order of CommitStatus::State.
    constexpr const char* kStates[] = {"pending", "success", "failed", "failed", "canceled"};
    const std::string path =
        fmt::format("{}/statuses/{}", place.project, PercentEncode(place.commit));
    Fields fields = {{"state", kStates[static_cast<size_t>(status.state)]},
                     {"name", std::string(kStatusName)},
                     {"ref", place.ref},
                     {"description", status.description}};
    if (!place.pipeline.empty()) fields.emplace_back("pipeline_id", place.pipeline);
    // 409: another update of the commit's statuses is under way.
    absl::Status result = Retry({}, api_.stop(), absl::IsAlreadyExists,
                                [&] { return api_.Send("POST", path, fields).status(); });
    // GitLab refuses to make a status pending that already is.
    if (status.state == CommitStatus::State::kPending &&
        Contains(Message(result), "Cannot transition status")) {
      return absl::OkStatus();
    }
    return absl::IsAlreadyExists(result) ? absl::UnavailableError(result.message()) : result;
  }

  Api api_;
  std::string project_;
};

std::string GitLabApiUrl(const std::string& site) { return site + "/api/v4"; }

std::unique_ptr<Forge> ConnectToGitLab(Api::Options options, const std::string& project) {
  options.name = "GitLab";
  options.headers = {"Authorization: Bearer " + options.token, "Accept: application/json"};
  options.rate_limit = GitLabRateLimit;
  return std::make_unique<GitLabForge>(std::move(options), project);
}

// A secret token comes as it is. A signing token, "whsec_KEY", signs as in Standard Webhooks.
bool IsSignedByGitLab(const Webhook& webhook, const std::string& secret) {
  constexpr std::string_view kSigning = "whsec_";
  constexpr double kOldest = 300;
  std::string key;
  if (!secret.starts_with(kSigning) ||
      !absl::Base64Unescape(secret.substr(kSigning.size()), &key) || key.empty()) {
    return SameSecret(webhook.headers["x-gitlab-token"], secret);
  }
  const std::string time = webhook.headers["webhook-timestamp"];
  const std::string digest =
      HmacSha256(key, fmt::format("{}.{}.{}", webhook.headers["webhook-id"], time, webhook.body));
  const auto sent = static_cast<time_t>(ParseNumber(time).value_or(0));
  if (digest.empty() || std::abs(difftime(std::time(nullptr), sent)) > kOldest) return false;
  const std::string signatures = webhook.headers["webhook-signature"];
  return std::ranges::any_of(Split(signatures, ' '), [&](std::string_view signature) {
    return SameSecret(signature, "v1," + absl::Base64Escape(digest));
  });
}

std::vector<std::string> NewLabels(const Document& payload) {
  const Document& change = payload["changes"]["labels"];
  const bool opened = payload["object_attributes"]["action"].text == "open";
  std::vector<std::string> labels;
  for (const Document& label : (opened ? payload["labels"] : change["current"]).items)
    labels.push_back(label["title"].text);
  if (opened) return labels;
  for (const Document& label : change["previous"].items) std::erase(labels, label["title"].text);
  return labels;
}

WebhookEvent ReadGitLabEvent(const Webhook& webhook, const Document& payload) {
  WebhookEvent delivered{.project = payload["project"]["path_with_namespace"].text};
  for (const char* name : {"idempotency-key", "webhook-id", "x-gitlab-event-uuid"}) {
    if (delivered.delivery.empty()) delivered.delivery = webhook.headers[name];
  }
  const Document& object = payload["object_attributes"];
  const std::string& action = object["action"].text;
  v1::ForgeEvent& event = delivered.event;
  event.set_number(object["iid"].Number());
  event.set_sender(payload["user"]["username"].text);
  event.set_sender_id(payload["user"]["id"].text);
  if (payload["object_kind"].text == "merge_request") {
    const bool changed = action == "update" && (!object["oldrev"].text.empty() ||
                                                payload["changes"]["target_branch"].present);
    if (action == "close" || action == "merge")
      event.set_kind(v1::ForgeEventKind::PULL_REQUEST_CLOSED);
    if (action == "open" || action == "reopen" || changed)
      event.set_kind(v1::ForgeEventKind::PULL_REQUEST);
  }
  // A pipeline that starts later, or again, has no status yet.
  if (payload["object_kind"].text == "pipeline" && object["status"].text == "pending" &&
      object["source"].text == "merge_request_event" && payload["merge_request"].present) {
    event.set_kind(v1::ForgeEventKind::PULL_REQUEST);
    event.set_number(payload["merge_request"]["iid"].Number());
  }
  // A merge request would show a confidential issue to everyone.
  if (payload["object_kind"].text == "issue" && object["state"].text == "opened" &&
      object["confidential"].text != "true") {
    event.set_kind(v1::ForgeEventKind::ISSUE_LABELLED);
    event.set_title(object["title"].text);
    event.set_text(object["description"].text);
    event.set_time(ReadTime(object["updated_at"].text));
    delivered.labels = NewLabels(payload);
  }
  return delivered;
}

}  // namespace

const ForgeKind& GitLab() {
  static const ForgeKind kKind{.name = "gitlab",
                               .hosts = {"gitlab.com"},
                               .token_variables = {"GITLAB_TOKEN"},
                               .git_user = "oauth2",
                               .has_subgroups = true,
                               .api_url = GitLabApiUrl,
                               .connect = ConnectToGitLab,
                               .is_signed = IsSignedByGitLab,
                               .read_event = ReadGitLabEvent};
  return kKind;
}

}  // namespace patchvet::dispatch
