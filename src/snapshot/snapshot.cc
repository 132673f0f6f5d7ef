#include "snapshot/snapshot.h"

#include <algorithm>
#include <map>

namespace patchvet {

absl::StatusOr<std::shared_ptr<const Snapshot>> Snapshot::Of(std::shared_ptr<ObjectStore> store,
                                                             const git_oid& id,
                                                             std::vector<v1::Finding> findings) {
  ASSIGN_OR_RETURN(git::Tree tree, store->ReadTree(id));
  return std::shared_ptr<const Snapshot>(
      new Snapshot(std::move(store), std::move(tree), std::move(findings)));
}

std::optional<ObjectStore::Entry> Snapshot::Find(std::string_view path) const {
  if (path.empty()) return ObjectStore::Entry{FileMode::kFolder, id()};
  git::TreeEntry entry;
  if (git_tree_entry_bypath(entry.Out(), tree_.get(), std::string(path).c_str()) != 0) return {};
  return ObjectStore::EntryOf(entry.get());
}

std::optional<FileMode> Snapshot::Mode(std::string_view path) const {
  const std::optional<ObjectStore::Entry> entry = Find(path);
  return entry ? std::optional(entry->mode) : std::nullopt;
}

absl::StatusOr<File> Snapshot::Read(std::string_view path) const {
  const std::optional<ObjectStore::Entry> entry = Find(path);
  if (!entry || entry->mode == FileMode::kFolder || entry->mode == FileMode::kSubmodule) {
    return NotFound("no file {}", path);
  }
  ASSIGN_OR_RETURN(std::string content, store_->ReadBlob(entry->id));
  return File{entry->mode, std::move(content)};
}

const std::vector<std::string>& Snapshot::Paths() const {
  std::call_once(listed_, [this] {
    // A tree that cannot be walked cannot become a layer either, and fails there with its reason.
    store_
        ->Walk("", {FileMode::kFolder, id()},
               [this](const std::string& path, const ObjectStore::Entry& entry) {
                 if (entry.mode != FileMode::kSubmodule) paths_.push_back(path);
                 return absl::OkStatus();
               })
        .IgnoreError();
    // Git keeps trees in this order, but not every tool that writes them does.
    if (!std::ranges::is_sorted(paths_)) std::ranges::sort(paths_);
  });
  return paths_;
}

absl::StatusOr<ChangeSet> Snapshot::ChangesTo(const Snapshot& other) const {
  ASSIGN_OR_RETURN(const std::vector<Difference> differences, DifferencesTo(other));
  return ReadChanges(differences);
}

absl::StatusOr<std::vector<Snapshot::Difference>> Snapshot::DifferencesTo(
    const Snapshot& other) const {
  std::map<std::string, Difference> by_path;
  const auto record = [&](const std::string& top, const ObjectStore::Entry* entry, auto side) {
    if (entry == nullptr) return absl::OkStatus();
    return store_->Walk(top, *entry, [&](const std::string& path, const ObjectStore::Entry& file) {
      by_path[path].*side = file;
      return absl::OkStatus();
    });
  };
  RETURN_IF_ERROR(
      store_->Compare(id(), other.id(),
                      [&](const std::string& path, const ObjectStore::Entry* before,
                          const ObjectStore::Entry* after) {
                        const absl::Status status = record(path, before, &Difference::before);
                        return status.ok() ? record(path, after, &Difference::after) : status;
                      }));
  std::vector<Difference> differences;
  for (auto& [path, difference] : by_path) {
    difference.path = path;
    differences.push_back(std::move(difference));
  }
  return differences;
}

absl::StatusOr<ChangeSet> Snapshot::ReadChanges(const std::vector<Difference>& differences) const {
  const auto read =
      [&](const std::optional<ObjectStore::Entry>& entry) -> absl::StatusOr<std::optional<File>> {
    if (!entry || entry->mode == FileMode::kSubmodule) return std::nullopt;
    ASSIGN_OR_RETURN(std::string content, store_->ReadBlob(entry->id));
    return File{entry->mode, std::move(content)};
  };
  ChangeSet changes;
  for (const Difference& difference : differences) {
    FileChange change{.path = difference.path};
    ASSIGN_OR_RETURN(change.before, read(difference.before));
    ASSIGN_OR_RETURN(change.after, read(difference.after));
    if (change.before || change.after) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace patchvet
