// The part of GitHub's API and webhooks that Gitea has too.
#pragma once

#include "dispatch/forges/forge.h"

namespace patchvet::dispatch {

class GitHubStyleForge : public Forge {
 public:
  // `page_size` is the query that asks for the largest pages.
  GitHubStyleForge(Api::Options options, const std::string& project, std::string page_size)
      : api_(std::move(options)), repo_("/repos/" + project), page_size_(std::move(page_size)) {}

  absl::StatusOr<Pull> GetPull(uint32_t number) const override;
  absl::Status ClosePull(uint32_t number) const override;
  std::string HeadReference(uint32_t number) const override;
  absl::StatusOr<std::vector<User>> Approvers(uint32_t number) const override;
  absl::StatusOr<std::string> LastStatus(const Pull& pull) const override;
  absl::Status SetStatus(const Pull& pull, const CommitStatus& status) const override;
  absl::StatusOr<bool> MayWrite(const User& user) const override;
  absl::StatusOr<std::vector<std::string>> Comments(uint32_t issue) const override;
  absl::Status AddComment(uint32_t issue, const std::string& text) const override;

 protected:
  static Pull ReadPull(const Document& json);

  const Api api_;
  const std::string repo_;  // The project's path in the API.
  const std::string page_size_;
};

// `type` is the event's name, from its header. The labels are left to the caller.
WebhookEvent ReadGitHubStyleEvent(std::string_view type, const Document& payload);

}  // namespace patchvet::dispatch
