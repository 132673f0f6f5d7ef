#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"
#include "snapshot/object_store.h"

namespace patchvet {

// A tree of files that never changes, named by its git tree hash.
class Snapshot final : public FileTree {
 public:
  // Of a file or a submodule. One side is empty where the path is neither.
  struct Difference {
    std::string path;
    std::optional<ObjectStore::Entry> before;
    std::optional<ObjectStore::Entry> after;
  };

  static absl::StatusOr<std::shared_ptr<const Snapshot>> Of(std::shared_ptr<ObjectStore> store,
                                                            const git_oid& id,
                                                            std::vector<v1::Finding> findings = {});

  // For a snapshot of working files: what of them it does not hold.
  const std::vector<v1::Finding>& findings() const { return findings_; }
  const ObjectStore& store() const { return *store_; }

  const git_oid& id() const { return *git_tree_id(tree_.get()); }
  std::optional<ObjectStore::Entry> Find(std::string_view path) const;

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override;

  // What turns this snapshot into `other`. Submodules are left out.
  absl::StatusOr<ChangeSet> ChangesTo(const Snapshot& other) const;
  // The same in two steps, of which the first reads no file.
  absl::StatusOr<std::vector<Difference>> DifferencesTo(const Snapshot& other) const;
  absl::StatusOr<ChangeSet> ReadChanges(const std::vector<Difference>& differences) const;

 private:
  Snapshot(std::shared_ptr<ObjectStore> store, git::Tree tree, std::vector<v1::Finding> findings)
      : store_(std::move(store)), tree_(std::move(tree)), findings_(std::move(findings)) {}

  std::shared_ptr<ObjectStore> store_;
  git::Tree tree_;
  mutable std::once_flag listed_;
  mutable std::vector<std::string> paths_;
  std::vector<v1::Finding> findings_;
};

}  // namespace patchvet
