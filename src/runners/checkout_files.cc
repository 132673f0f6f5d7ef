#include "runners/checkout_files.h"

#include "base/hash.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "snapshot/attributes.h"

namespace patchvet {

const ChangeSet& CheckoutFiles::For(const FileTree& base, const ChangeSet& patch) {
  KeyBuilder key;
  for (const FileChange& change : patch) {
    const FileMode mode = change.after ? change.after->mode : FileMode::kFolder;
    key.Add(change.path).Add(std::to_string(static_cast<int>(mode))).Add(ContentOf(change.after));
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = by_patch_.try_emplace(key.Key());
  ChangeSet& files = entry->second;
  if (!is_new || patch.empty()) return files;
  if (commit_) files = commit_(patch);
  const PatchedTree patched(base, patch);
  Attributes attributes(patched);
  for (const FileChange& change : patch) {
    if (!change.after) continue;
    std::optional<File> file = CheckedOut(*change.after, attributes.Of(change.path), git_folder_);
    if (file) files.push_back({.path = change.path, .after = std::move(file)});
  }
  return files;
}

}  // namespace patchvet
