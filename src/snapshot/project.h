#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "snapshot/cache.h"
#include "snapshot/snapshot.h"

namespace patchvet {

inline constexpr std::string_view kWorktree = "WORKTREE";

struct ScanLimits;

// Where a project is. Finding that out costs a few stats.
struct ProjectPlace {
  std::string root;        // Of the checkout, the bare repository or the plain folder.
  std::string folder;      // The project's folder within `root`; empty at the root.
  std::string git_folder;  // Empty for a plain folder.
  uint64_t inode = 0;      // Of `git_folder`: tells a repository from one made anew in its place.

  static absl::StatusOr<ProjectPlace> Find(const std::string& path);

  std::string Path() const;
  bool IsBare() const { return root == git_folder; }
  auto operator<=>(const ProjectPlace&) const = default;
};

// The user's files, which are only ever read. Safe to use from several threads.
class Project {
 public:
  using SnapshotPtr = std::shared_ptr<const Snapshot>;

  // `private_files` are no part of the working files, wherever they lie.
  static absl::StatusOr<std::shared_ptr<Project>> Open(const ProjectPlace& place,
                                                       const Cache& cache,
                                                       std::vector<std::string> private_files = {});

  const ProjectPlace& place() const { return place_; }

  // The last commit's files; null for a plain folder, or before the first commit.
  absl::StatusOr<SnapshotPtr> Head();

  // The files of a revision, of a tree in the cache, or of kWorktree. Where there is no commit,
  // "HEAD" is kWorktree.
  absl::StatusOr<SnapshotPtr> Resolve(const std::string& revision, const std::stop_token& stop);

  // The working files. Past `limits` it is no error, but a snapshot whose finding says so.
  absl::StatusOr<SnapshotPtr> Scan(const ScanLimits& limits, const std::stop_token& stop);

  // Whether git's ignore rules leave out `path`, which starts at the root. False if bare.
  bool IsIgnored(const std::string& path) const;

  // False once its objects' folder was removed from the cache. It must then be opened anew.
  bool IsUsable() const;

  // The id of the commit that `revision` names. Empty if it names none, or one that has other
  // files than `expected`.
  std::string CommitOf(const std::string& revision, const Snapshot* expected);

  // By the hash of a tree, which the repository or the cache has.
  absl::StatusOr<SnapshotPtr> WithTree(const std::string& hash);

  absl::StatusOr<SnapshotPtr> WithChanges(const Snapshot& snapshot, const ChangeSet& changes);

  // With each submodule's files in place of its commit, where the checkout has them.
  absl::StatusOr<SnapshotPtr> WithSubmodules(const Snapshot& snapshot);

  // The layers that hold `snapshot` and its submodules, topmost first.
  absl::StatusOr<std::vector<std::string>> Layers(const Snapshot& snapshot,
                                                  const std::stop_token& stop);

 private:
  Project(ProjectPlace place, Cache cache) : place_(std::move(place)), cache_(std::move(cache)) {}

  absl::StatusOr<std::optional<git_oid>> FindTree(const std::string& revision);
  absl::StatusOr<SnapshotPtr> Remember(const git_oid& tree);

  const ProjectPlace place_;
  const Cache cache_;
  std::vector<std::string> private_files_;
  std::shared_ptr<ObjectStore> store_;
  std::mutex repository_mutex_;
  git::Repository repository_;  // Null if there is none that libgit2 can open.
  std::mutex recent_mutex_;
  std::deque<SnapshotPtr> recent_;  // Kept for their lists of paths.
};

}  // namespace patchvet
