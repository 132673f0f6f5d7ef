#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "snapshot/cache.h"
#include "snapshot/git.h"

namespace patchvet {

// Git objects: read from the user's repositories and the cache, and written to the cache alone.
// Safe to use from several threads.
class ObjectStore {
 public:
  struct Entry {
    FileMode mode = FileMode::kRegular;
    git_oid id{};
  };

  // One side is null where the path is absent. Two folders are never reported, only their files.
  using DifferenceVisitor =
      std::function<absl::Status(const std::string& path, const Entry* before, const Entry* after)>;
  using EntryVisitor = std::function<absl::Status(const std::string& path, const Entry& entry)>;

  static absl::StatusOr<std::shared_ptr<ObjectStore>> Open(Cache::Objects own);

  // An `objects` folder of the user's, with its alternates.
  absl::Status AddSource(const std::string& folder);

  const Cache::Objects& own() const { return own_; }

  bool Has(const git_oid& id) const;
  // Whether it has the tree and all below it.
  bool HasWholeTree(const git_oid& id) const;
  absl::StatusOr<uint64_t> SizeOfBlob(const git_oid& id) const;
  absl::StatusOr<std::string> ReadBlob(const git_oid& id) const;
  absl::StatusOr<git::Tree> ReadTree(const git_oid& id) const;
  absl::StatusOr<git_oid> TreeOfCommit(const git_oid& id) const;

  absl::StatusOr<git_oid> WriteBlob(std::string_view content);
  absl::StatusOr<git_oid> EmptyTree();
  // `tree` without the paths in `removed`, and then with those in `added`.
  absl::StatusOr<git_oid> EditTree(const git_oid& tree, const std::vector<std::string>& removed,
                                   const std::vector<std::pair<std::string, Entry>>& added);

  // Everything at or below `entry` that is not a folder.
  absl::Status Walk(const std::string& path, const Entry& entry, const EntryVisitor& visit) const;
  // Takes time in proportion to the difference.
  absl::Status Compare(const git_oid& before, const git_oid& after, const DifferenceVisitor& visit,
                       const std::string& folder = "") const;

  static Entry EntryOf(const git_tree_entry* entry);

 private:
  explicit ObjectStore(Cache::Objects own) : own_(std::move(own)) {}

  Cache::Objects own_;
  git::Database database_;
  git::Repository repository_;
  std::recursive_mutex sources_mutex_;
  std::set<std::string> sources_;
};

}  // namespace patchvet
