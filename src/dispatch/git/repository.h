#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "patchvet/files.h"
#include "snapshot/git.h"

namespace patchvet::dispatch {

struct CommitInfo {
  std::string id;  // Ids are in hexadecimal.
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
};

// Held by one caller at a time, across threads and processes.
class RepositoryLock {
 public:
  explicit RepositoryLock(UniqueFd file) : file_(std::move(file)) {}
  RepositoryLock(RepositoryLock&&) = default;
  RepositoryLock& operator=(RepositoryLock&&) = delete;
  ~RepositoryLock();

 private:
  UniqueFd file_;
};

// The user's objects and branches. It is opened as bare, so that it has no working tree to change.
class Repository {
 public:
  // `path` is a checkout, a folder in one, or a bare repository.
  static absl::StatusOr<Repository> Open(const std::string& path);

  const std::string& git_folder() const { return git_folder_; }
  git_repository* get() const { return repository_.get(); }

  absl::StatusOr<RepositoryLock> Lock(std::string_view name, const std::stop_token& stop) const;

  // The commit that a revision names, if it is here.
  std::optional<CommitInfo> Find(const std::string& revision) const;
  absl::StatusOr<git::Commit> Lookup(const std::string& hex) const;
  absl::StatusOr<git::Tree> TreeOf(const CommitInfo& commit) const;
  bool IsAncestor(const std::string& older, const std::string& newer) const;

  // The name of the branch that `revision` stands for: "main" of "HEAD", "main" or "origin/main".
  // Empty if it is no branch.
  std::string BranchNamedBy(const std::string& revision) const;

  // Writes objects only.
  absl::StatusOr<CommitInfo> WriteCommit(const CommitInfo& parent, const ChangeSet& changes,
                                         const std::string& message) const;

  // Moves `branch` from `from`, or makes it if that is empty. AlreadyExists if it stands anywhere
  // else, or is checked out.
  absl::Status SetBranch(const std::string& branch, const std::string& commit,
                         const std::string& from = "") const;

 private:
  Repository() = default;

  bool IsCheckedOut(const std::string& reference) const;

  std::string git_folder_;
  git::Repository repository_;
};

// InvalidArgument, which speaks of `what`, unless git takes `name` for a branch.
absl::Status CheckBranchName(const std::string& name, std::string_view what);

}  // namespace patchvet::dispatch
