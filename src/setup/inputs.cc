#include "setup/inputs.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"

namespace patchvet {

SetupInputs::SetupInputs(const ProjectFolder& project, const std::vector<std::string>& words,
                         std::vector<std::string> globs, Rebuilds rebuilds)
    : project_(project.folder), globs_(std::move(globs)), rebuilds_(std::move(rebuilds)) {
  for (const std::string& word : words) {
    AddNamed(project.tree, NormalPath(JoinPath(project_, word.substr(word.find('=') + 1))));
    if (word == "make") AddNamed(project.tree, JoinPath(project_, "Makefile"));
  }
  for (const PackageManager* manager : PackageManagers()) {
    compiles_ |= manager->compiles != nullptr && manager->compiles(project);
  }
}

void SetupInputs::AddNamed(const FileTree& tree, const std::string& path) {
  constexpr size_t kMostNamed = 200;
  if (path.empty() || path.starts_with('/') || IsWithin(path, "..") || named_.size() >= kMostNamed)
    return;
  const absl::StatusOr<File> file = tree.Read(path);
  if (!file.ok() || !named_.insert(path).second) return;
  if (file->mode == FileMode::kSymlink) {
    return AddNamed(tree, NormalPath(JoinPath(Parent(path), file->content)));
  }
  const std::string text = DecodeSavedText(file->content);
  for (const PackageManager* manager : PackageManagers()) {
    if (manager->includes.empty()) continue;
    const RE2 included{std::string(manager->includes)};
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, included, &name);) {
      AddNamed(tree, NormalPath(JoinPath(Parent(path), name)));
    }
  }
}

SetupInputs::Role SetupInputs::RoleOf(std::string_view path) const {
  if (DecidesDependencies(path)) return Role::kManifest;
  if (named_.contains(path)) {
    return IsListed(path, "*.txt *.in *.lock") ? Role::kManifest : Role::kSource;
  }
  if (compiles_ && IsWithin(path, project_) && IsCompiledSource(path)) return Role::kSource;
  const auto matches = [&](const std::string& glob) { return MatchesFrom(project_, glob, path); };
  const bool is_source = rebuilds_.SetupBuildsFrom(path) || std::ranges::any_of(globs_, matches);
  return is_source ? Role::kSource : Role::kNone;
}

}  // namespace patchvet
