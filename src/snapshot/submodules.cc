#include "snapshot/submodules.h"

#include <set>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "snapshot/git_folder.h"

namespace patchvet {
namespace {

using Entry = ObjectStore::Entry;

// What is between the outer quotes, if there are any.
std::string Unquoted(std::string_view text) {
  const size_t first = text.find('"');
  return std::string(first == text.npos ? Trim(text)
                                        : text.substr(first + 1, text.rfind('"') - first - 1));
}

// Git keeps the repository of a submodule that was removed or moved.
std::string KeptGitFolder(const std::string& checkout, const Submodule& submodule) {
  const std::string above = GitFolderOf(checkout);
  const std::string kept = fmt::format("{}/modules/{}", above, submodule.name);
  return above.empty() || HasComponent(submodule.name, "..") || !IsFolder(kept) ? "" : kept;
}

}  // namespace

std::vector<Submodule> SubmodulesOf(const FileTree& tree) {
  const std::string list = tree.Read(".gitmodules").value_or(File()).content;
  std::vector<Submodule> submodules;
  for (const std::string_view line : Lines(list)) {
    if (Trim(line).starts_with('[')) submodules.push_back({.name = Unquoted(line)});
    const size_t equals = line.find('=');
    if (equals == line.npos || submodules.empty()) continue;
    const std::string key = AsciiLower(Trim(line.substr(0, equals)));
    if (key == "path") submodules.back().path = Unquoted(line.substr(equals + 1));
    if (key == "url") submodules.back().url = Unquoted(line.substr(equals + 1));
    if (key == "ignore") submodules.back().ignore = Unquoted(line.substr(equals + 1));
  }
  std::set<std::string> paths = {""};
  std::erase_if(submodules, [&](const Submodule& each) { return !paths.insert(each.path).second; });
  return submodules;
}

// One that was never checked out stays an empty folder, as it does for git.
absl::StatusOr<git_oid> ExpandSubmodules(const std::shared_ptr<ObjectStore>& store,
                                         const git_oid& tree, const std::string& checkout) {
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Of(store, tree));
  std::vector<std::pair<std::string, Entry>> contents;
  for (const Submodule& submodule : SubmodulesOf(*snapshot)) {
    const std::optional<Entry> entry = snapshot->Find(submodule.path);
    if (!entry) continue;
    const std::string inner = JoinPath(checkout, submodule.path);
    absl::StatusOr<git_oid> own_tree = entry->id;
    if (entry->mode == FileMode::kSubmodule) {
      std::string git_folder = GitFolderOf(inner);
      if (git_folder.empty()) git_folder = KeptGitFolder(checkout, submodule);
      if (git_folder.empty()) continue;
      RETURN_IF_ERROR(store->AddSource(ObjectFolderOf(git_folder)));
      own_tree = store->TreeOfCommit(entry->id);
      if (!own_tree.ok()) continue;
    } else if (entry->mode != FileMode::kFolder) {  // One with uncommitted work is a folder.
      continue;
    }
    ASSIGN_OR_RETURN(const git_oid whole, ExpandSubmodules(store, *own_tree, inner));
    contents.emplace_back(submodule.path, Entry{FileMode::kFolder, whole});
  }
  return store->EditTree(tree, {}, contents);
}

}  // namespace patchvet
