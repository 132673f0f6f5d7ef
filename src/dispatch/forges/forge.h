// What Patchvet asks of a forge. Nothing here can merge.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dispatch/forges/api.h"
#include "patchvet/v1/dispatch.pb.h"

namespace patchvet::dispatch {

// A pull or merge request.
struct Pull {
  enum class State { kOpen, kMerged, kClosed };

  uint32_t number = 0;
  std::string url;
  State state = State::kOpen;
  bool draft = false;
  std::string body;
  std::string target;
  std::string branch;
  std::string head;  // A commit.
  bool from_fork = false;
  std::string source_project;  // GitLab's id of the project that has `branch`.
  double closed_at = 0;        // In seconds since 1970.
};

struct NewPull {
  std::string branch;
  std::string target;
  std::string title;
  std::string body;
  bool draft = false;
};

struct User {
  std::string name;
  std::string id;
};

inline constexpr std::string_view kStatusName = "patchvet";

struct CommitStatus {
  enum class State { kPending, kPassed, kFailed, kForReview, kError };

  State state = State::kPending;
  std::string description;
};

// One project on one forge. Its errors are those of Api.
class Forge {
 public:
  virtual ~Forge() = default;

  // The requests for a branch of the project itself, closed ones too. Where a forge cannot search
  // by the branch, the closed ones are those for `target`.
  virtual absl::StatusOr<std::vector<Pull>> FindPulls(const std::string& branch,
                                                      const std::string& target) const = 0;
  virtual absl::StatusOr<Pull> GetPull(uint32_t number) const = 0;
  // AlreadyExists if the forge finds that one is open.
  virtual absl::StatusOr<Pull> OpenPull(const NewPull& pull) const = 0;
  virtual absl::Status ClosePull(uint32_t number) const = 0;
  // Where the project's repository keeps a request's head, from a fork too.
  virtual std::string HeadReference(uint32_t number) const = 0;
  // Those whose approval stands.
  virtual absl::StatusOr<std::vector<User>> Approvers(uint32_t number) const = 0;

  // The description of Patchvet's newest status on the head; empty if it has none.
  virtual absl::StatusOr<std::string> LastStatus(const Pull& pull) const = 0;
  virtual absl::Status SetStatus(const Pull& pull, const CommitStatus& status) const = 0;

  // When the event's sender put `label` on the issue, in seconds since 1970. Empty if the event was
  // about another label, which only Gitea's webhooks do not tell.
  virtual absl::StatusOr<std::optional<double>> WhenLabelled(const v1::ForgeEvent& event,
                                                             const std::string& /*label*/) const {
    return event.time();
  }
  virtual absl::StatusOr<bool> MayWrite(const User& user) const = 0;
  virtual absl::StatusOr<std::vector<std::string>> Comments(uint32_t issue) const = 0;
  virtual absl::Status AddComment(uint32_t issue, const std::string& text) const = 0;
};

// Those of the `listed` requests that are for `branch` of the project itself.
absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch,
                                            const absl::StatusOr<std::vector<Document>>& listed,
                                            Pull (*read)(const Document&));

// A webhook's request.
struct Webhook {
  const http::Headers& headers;
  std::string_view body;
};

// What a webhook tells of.
struct WebhookEvent {
  std::string delivery;
  std::string project;
  v1::ForgeEvent event;             // Of no kind if it asks for nothing.
  std::vector<std::string> labels;  // Those that an issue may just have been given.
};

// One row of the table in forge.cc.
struct ForgeKind {
  std::string_view name;
  std::vector<std::string_view> hosts;  // That are known to run it.
  std::vector<const char*> token_variables;
  std::string_view git_user;  // Who a token is, to git.
  // Projects nest, so the whole of a remote's path is one's name.
  bool has_subgroups = false;
  // The API of the forge whose pages are at `site`.
  std::string (*api_url)(const std::string& site);
  // `options` lacks the forge's name, headers and rule for rate limits.
  std::unique_ptr<Forge> (*connect)(Api::Options options, const std::string& project);
  bool (*is_signed)(const Webhook& webhook, const std::string& secret);
  WebhookEvent (*read_event)(const Webhook& webhook, const Document& payload);
};

// With GitHub's name, headers and rule for rate limits.
Api::Options GitHubOptions(Api::Options options);

const ForgeKind& GitHub();
const ForgeKind& GitLab();
const ForgeKind& Gitea();

// InvalidArgument lists the names.
absl::StatusOr<const ForgeKind*> ForgeNamed(std::string_view name);
// Null unless the host is a well-known one.
const ForgeKind* ForgeAt(std::string_view host);

// Seconds since 1970, of a time as any of the forges writes it; 0 if it is none.
double ReadTime(const std::string& text);

}  // namespace patchvet::dispatch
