#include "dispatch/forges/github_style.h"

#include <algorithm>

#include "base/numbers.h"

namespace patchvet::dispatch {

Pull GitHubStyleForge::ReadPull(const Document& json) {
  const Document& head = json["head"];
  const bool merged = json["merged"].text == "true" || json["merged_at"].present;
  return {.number = json["number"].Number(),
          .url = json["html_url"].text,
          .state = json["state"].text == "open" ? Pull::State::kOpen
                   : merged                     ? Pull::State::kMerged
                                                : Pull::State::kClosed,
          .draft = json["draft"].text == "true",
          .body = json["body"].text,
          .target = json["base"]["ref"].text,
          .branch = head["ref"].text,
          .head = head["sha"].text,
          .from_fork = head["repo"]["id"].text != json["base"]["repo"]["id"].text,
          .closed_at = ReadTime(json[json["closed_at"].present ? "closed_at" : "merged_at"].text)};
}

absl::StatusOr<Pull> GitHubStyleForge::GetPull(uint32_t number) const {
  ASSIGN_OR_RETURN(const Document json, api_.Get(fmt::format("{}/pulls/{}", repo_, number)));
  return ReadPull(json);
}

absl::Status GitHubStyleForge::ClosePull(uint32_t number) const {
  return api_.Send("PATCH", fmt::format("{}/pulls/{}", repo_, number), {{"state", "closed"}})
      .status();
}

std::string GitHubStyleForge::HeadReference(uint32_t number) const {
  return fmt::format("refs/pull/{}/head", number);
}

absl::StatusOr<std::vector<User>> GitHubStyleForge::Approvers(uint32_t number) const {
  ASSIGN_OR_RETURN(const std::vector<Document> reviews,
                   api_.List(fmt::format("{}/pulls/{}/reviews?{}", repo_, number, page_size_)));
  constexpr std::string_view kDecisions[] = {"APPROVED", "DISMISSED", "CHANGES_REQUESTED",
                                             "REQUEST_CHANGES"};
  std::vector<User> approvers;
  for (const Document& review : reviews) {  // The oldest first.
    const std::string& state = review["state"].text;
    if (std::ranges::count(kDecisions, state) == 0) continue;
    const User user{review["user"]["login"].text, review["user"]["id"].text};
    std::erase_if(approvers, [&](const User& other) { return other.name == user.name; });
    if (state == "APPROVED" && review["dismissed"].text != "true") approvers.push_back(user);
  }
  return approvers;
}

absl::StatusOr<std::string> GitHubStyleForge::LastStatus(const Pull& pull) const {
  ASSIGN_OR_RETURN(const std::vector<Document> statuses,
                   api_.List(fmt::format("{}/commits/{}/statuses?{}", repo_,
                                         PercentEncode(pull.head), page_size_)));
  std::string description;
  uint64_t newest = 0;
  for (const Document& status : statuses) {
    const uint64_t id = ParseNumber(status["id"].text).value_or(0);
    if (status["context"].text != kStatusName || id < newest) continue;
    newest = id;
    description = status["description"].text;
  }
  return description;
}

absl::Status GitHubStyleForge::SetStatus(const Pull& pull, const CommitStatus& status) const {
  // In the order of CommitStatus::State.
  constexpr const char* kStates[] = {"pending", "success", "failure", "failure", "error"};
  return api_
      .Send("POST", fmt::format("{}/statuses/{}", repo_, PercentEncode(pull.head)),
            {{"state", kStates[static_cast<size_t>(status.state)]},
             {"context", std::string(kStatusName)},
             {"description", status.description}})
      .status();
}

absl::StatusOr<bool> GitHubStyleForge::MayWrite(const User& user) const {
  if (user.name.empty()) return false;
  const absl::StatusOr<Document> json =
      api_.Get(fmt::format("{}/collaborators/{}/permission", repo_, PercentEncode(user.name)));
  if (absl::IsNotFound(json.status())) return false;
  RETURN_IF_ERROR(json.status());
  const std::string& permission = (*json)["permission"].text;
  return permission == "write" || permission == "admin" || permission == "owner";
}

absl::StatusOr<std::vector<std::string>> GitHubStyleForge::Comments(uint32_t issue) const {
  return api_.ListBodies(fmt::format("{}/issues/{}/comments?{}", repo_, issue, page_size_));
}

absl::Status GitHubStyleForge::AddComment(uint32_t issue, const std::string& text) const {
  return api_.Send("POST", fmt::format("{}/issues/{}/comments", repo_, issue), {{"body", text}})
      .status();
}

WebhookEvent ReadGitHubStyleEvent(std::string_view type, const Document& payload) {
  WebhookEvent delivered{.project = payload["repository"]["full_name"].text};
  v1::ForgeEvent& event = delivered.event;
  event.set_sender(payload["sender"]["login"].text);
  event.set_sender_id(payload["sender"]["id"].text);
  const std::string& action = payload["action"].text;
  if (type == "pull_request") {
    const Document& changes = payload["changes"];
    const bool retargeted =
        action == "edited" && (changes["base"].present || changes["ref"].present);
    event.set_number(payload["pull_request"]["number"].Number());
    if (action == "closed") event.set_kind(v1::ForgeEventKind::PULL_REQUEST_CLOSED);
    if (action == "opened" || action == "reopened" || action.starts_with("synchronize") ||
        retargeted)
      event.set_kind(v1::ForgeEventKind::PULL_REQUEST);
  }
  const Document& issue = payload["issue"];
  if (type == "issues" && issue["state"].text == "open" && !issue["pull_request"].present) {
    event.set_kind(v1::ForgeEventKind::ISSUE_LABELLED);
    event.set_number(issue["number"].Number());
    event.set_title(issue["title"].text);
    event.set_text(issue["body"].text);
    event.set_time(ReadTime(issue["updated_at"].text));
  }
  return delivered;
}

}  // namespace patchvet::dispatch
