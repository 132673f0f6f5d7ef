#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "workspace/object_store.h"

namespace patchvet {

// A tree of files that never changes, named by its git tree hash.
class Snapshot final : public FileTree {
 public:
  static absl::StatusOr<std::shared_ptr<const Snapshot>> Of(std::shared_ptr<ObjectStore> store,
                                                            const git_oid& id);

  const git_oid& id() const { return *git_tree_id(tree_.get()); }
  std::optional<ObjectStore::Entry> Find(std::string_view path) const;

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override;

  // What turns this snapshot into `other`. Submodules are left out.
  absl::StatusOr<ChangeSet> ChangesTo(const Snapshot& other) const;

 private:
  Snapshot(std::shared_ptr<ObjectStore> store, git::Tree tree)
      : store_(std::move(store)), tree_(std::move(tree)) {}

  std::shared_ptr<ObjectStore> store_;
  git::Tree tree_;
  mutable std::once_flag listed_;
  mutable std::vector<std::string> paths_;
};

}  // namespace patchvet
