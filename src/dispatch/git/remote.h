#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/run_program.h"
#include "dispatch/git/connection.h"
#include "dispatch/git/repository.h"

namespace patchvet::dispatch {

// Another repository, reached by the git program, since libgit2 knows neither credential helpers
// nor SSH's settings. It has the user's own settings and SSH agent, but runs no hook and shows
// no prompt. Errors are Unavailable where the fault may pass.
class Remote {
 public:
  // `name` is that of one of the repository's remotes, or a URL. Git does not inherit
  // `token_variable`.
  static absl::StatusOr<Remote> Open(const Repository& repository, const std::string& name,
                                     const std::stop_token& stop, std::string token_variable = "");

  // It may hold a password, if the repository's settings do.
  const std::string& url() const { return url_; }

  // The token is tried first, if the remote is at its origin, and then the user's own credentials.
  void Offer(GitAccess access) { access_ = std::move(access); }

  absl::StatusOr<std::string> DefaultBranch() const;

  // Brings the objects of a whole reference's name, and writes no reference. Empty if the remote
  // has no such one.
  absl::StatusOr<std::optional<CommitInfo>> Fetch(const std::string& reference) const;
  absl::StatusOr<CommitInfo> FetchCommit(const std::string& id) const { return Bring(id, id); }

  // Makes `branch` there. It moves none that exists.
  absl::Status Push(const std::string& commit, const std::string& branch) const;

 private:
  Remote(const Repository& repository, std::stop_token stop)
      : repository_(repository), stop_(std::move(stop)) {}

  absl::StatusOr<ProgramOutput> RunAs(const GitAccess& login,
                                      const std::vector<std::string>& arguments) const;
  absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments) const;
  absl::StatusOr<CommitInfo> Bring(const std::string& name, const std::string& id) const;

  const Repository& repository_;
  std::stop_token stop_;
  std::string name_;
  std::string url_;
  GitSettings settings_;
  std::string token_variable_;
  GitAccess access_;
  GitAccess own_login_;  // From a URL that was given as the name.
};

}  // namespace patchvet::dispatch
