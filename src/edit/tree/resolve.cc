#include "edit/tree/resolve.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "edit/limits.h"
#include "edit/tree/path_rules.h"

namespace patchvet::edit {
namespace {

// Without "." and doubled slashes. ".." and slashes at the ends stay, to be refused.
std::string WithoutRedundantParts(std::string_view path) {
  std::string plain = path.starts_with('/') ? "/" : "";
  for (const std::string_view name : Split(path, '/')) {
    if (!name.empty() && name != ".") plain = JoinPath(plain, name);
  }
  return plain.empty() || path.ends_with('/') ? std::string(path) : plain;
}

std::string WithSlashes(std::string_view path) {
  std::string slashed(path);
  std::ranges::replace(slashed, '\\', '/');
  return slashed;
}

bool IsFile(const FileTree& tree, std::string_view path) {
  const std::optional<FileMode> mode = tree.Mode(path);
  return mode && mode != FileMode::kFolder;
}

bool NamesFileAsSpelt(const EditTarget& target, std::string_view written) {
  if (written.size() > kLongestPath) return false;
  const std::string path = WithoutRedundantParts(written);
  Report ignored;
  return CheckSpelling(path, ignored) &&
         (IsFile(target.base, path) || IsFile(target.base, JoinPath(target.project, path)));
}

bool Normalise(std::string& path, bool has_git_header, const EditTarget& target, Report& report) {
  if (path.size() > kLongestPath) return CheckSpelling(path, report);
  // A backslash is part of the name if git wrote it or such a file exists.
  if (Contains(path, "\\") && !NamesFileAsSpelt(target, path) &&
      (!has_git_header || NamesFile(target, path))) {
    report.Note(Leniency::kPathSpelling, "", "Backslashes in paths were read as slashes.");
    path = WithSlashes(path);
  }
  path = WithoutRedundantParts(path);
  return CheckSpelling(path, report);
}

}  // namespace

bool NamesFile(const EditTarget& target, std::string_view path) {
  return NamesFileAsSpelt(target, path) ||
         (Contains(path, "\\") && NamesFileAsSpelt(target, WithSlashes(path)));
}

bool NormalisePaths(std::vector<Operation>& operations, const EditTarget& target, Report& report) {
  std::set<std::string_view> paths;
  for (Operation& operation : operations) {
    Normalise(operation.path, operation.has_git_header, target, report);
    if (!operation.source.empty()) {
      Normalise(operation.source, operation.has_git_header, target, report);
    }
    if (operation.source == operation.path) operation.source.clear();
    paths.insert(operation.path);
    if (report.full() || !CheckFileCount(paths.size(), report)) break;
  }
  return !report.refused();
}

std::vector<std::string_view> StartingFolders(const std::vector<Operation>& operations,
                                              const EditTarget& target) {
  const std::string_view project = target.project;
  constexpr std::string_view kRoot;
  if (project.empty()) return {kRoot};

  // Files that the edit changes are the best evidence. For new ones, there are only folders.
  int files_lead = 0;
  int folders_lead = 0;
  bool any_file = false;
  for (const Operation& operation : operations) {
    if (const std::string_view needed = operation.needed_path(); !needed.empty()) {
      const bool from_project = IsFile(target.base, JoinPath(project, needed));
      files_lead += int{from_project} - int{IsFile(target.base, needed)};
      any_file |= from_project;
    }
    if (IsWithin(operation.path, project)) {
      folders_lead += target.base.Mode(JoinPath(project, project)) == FileMode::kFolder ? 0 : -1;
    }
    if (const std::string_view folder = Parent(operation.path); !folder.empty()) {
      const bool from_project = target.base.Mode(JoinPath(project, folder)) == FileMode::kFolder;
      const bool from_root = target.base.Mode(folder) == FileMode::kFolder;
      // Git writes paths from the root; a model that sees only the project does not.
      const bool may_know_root = operation.has_git_header || IsWithin(operation.path, project);
      folders_lead += int{from_project} - int{from_root && may_know_root};
    }
  }
  if (files_lead != 0) return {files_lead > 0 ? project : kRoot};
  if (!any_file) return {folders_lead >= 0 ? project : kRoot};
  if (operations.front().has_git_header) return {kRoot, project};
  return {project, kRoot};
}

}  // namespace patchvet::edit
