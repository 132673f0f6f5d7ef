#include "edit/tree/path_rules.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/limits.h"
#include "project/file_conventions.h"

namespace patchvet::edit {
namespace {

// Some file systems ignore letter case, trailing dots and spaces, or a ":stream"; take a
// backslash as a separator; or know the folder by a short name.
bool EntersGitFolder(std::string_view path) {
  std::string folded = AsciiLower(path);
  std::ranges::replace(folded, '\\', '/');
  return std::ranges::any_of(Split(folded, '/'), [](std::string_view name) {
    name = name.substr(0, name.find(':'));
    name = name.substr(0, name.find_last_not_of(". ") + 1);
    return name == ".git" || name == "git~1";
  });
}

std::string SpellingFault(std::string_view path) {
  if (path.empty()) return "is empty";
  if (path.size() > kLongestPath) return fmt::format("is longer than {} bytes", kLongestPath);
  if (Contains(path, {"\0", 1})) return "holds a NUL byte";
  const std::string_view after_drive = path.substr(1, 2);
  if (path.starts_with('/') || after_drive == ":/" || after_drive == ":\\") {
    return "is absolute, and may lead outside the project. Give it from the project's folder";
  }
  for (const std::string_view name : Split(path, '/')) {
    if (name == "..") return "has `..`, and may lead outside the project";
    if (name.empty() || name == ".") return "does not name a file";
    if (name.size() > kLongestName) {
      return fmt::format("has a name longer than {} bytes", kLongestName);
    }
  }
  return EntersGitFolder(path) ? "enters .git, which no edit may change" : "";
}

// Follows the link as the kernel would, through other links too.
bool StaysInside(const FileTree& tree, std::string_view link) {
  constexpr size_t kMostNames = 256;
  std::string place(Parent(link));
  std::vector<std::string> names_left = {std::string(BaseName(link))};
  for (size_t names_passed = 0; !names_left.empty(); ++names_passed) {
    if (names_passed + names_left.size() > kMostNames) return false;
    const std::string name = std::move(names_left.back());
    names_left.pop_back();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      if (place.empty()) return false;
      place.resize(Parent(place).size());
      continue;
    }
    std::string next = JoinPath(place, name);
    if (EntersGitFolder(name) || next.size() > kLongestPath) return false;
    if (tree.Mode(next) != FileMode::kSymlink) {
      place = std::move(next);
      continue;
    }
    const absl::StatusOr<File> target = tree.Read(next);
    if (!target.ok() || target->content.starts_with('/')) return false;
    const std::vector<std::string_view> names = Split(target->content, '/');
    names_left.insert(names_left.end(), names.rbegin(), names.rend());
  }
  return true;
}

void CheckLink(const FileTree& tree, const FileChange& change, Report& report) {
  const std::string& target = change.after->content;
  std::string_view fault;
  if (target.empty() || target.size() > kLongestPath || Contains(target, {"\0", 1})) {
    fault = "which is no valid path";
  } else if (AsciiLower(BaseName(change.path)) == ".gitmodules") {
    fault = "but git allows no link of this name";
  } else if (!StaysInside(tree, change.path)) {
    fault = "which leads outside the project, into .git or round in a circle";
  } else {
    return;
  }
  report.Refuse(Refusal::kForbiddenPath, change.path,
                fmt::format("The symbolic link points to {}, {}.", Quote(target), fault));
}

void CheckWrittenFile(const FileTree& base, const FileTree& patched, const ChangeSet& changes,
                      const FileChange& change, Report& report) {
  if (!CheckFoldersAbove(base, changes, change.path, report)) return;
  const std::optional<FileMode> was = base.Mode(change.path);
  if (was == FileMode::kSubmodule || change.after->mode == FileMode::kSubmodule) {
    return report.Refuse(Refusal::kForbiddenPath, change.path,
                         "An edit cannot change a submodule.");
  }
  const auto stays = [&](const std::string& path) { return FindChange(changes, path) == nullptr; };
  if (was == FileMode::kFolder &&
      std::ranges::any_of(PathsBelow(base.Paths(), change.path), stays)) {
    return report.Refuse(
        Refusal::kForbiddenPath, change.path,
        fmt::format("{} is a folder, and cannot also be a file.", Quote(change.path)));
  }
  if (const auto* bytecode = BytecodeAt(change.path)) {
    return report.Refuse(
        Refusal::kBytecode, change.path,
        fmt::format(
            "Compiled {} bytecode could run in place of its source. Leave it out of the patch.",
            bytecode->title));
  }
  if (change.after->mode == FileMode::kSymlink) CheckLink(patched, change, report);
}

}  // namespace

bool CheckSpelling(std::string_view path, Report& report) {
  const std::string fault = SpellingFault(path);
  if (fault.empty()) return true;
  // The finding has no path: a reader of findings may open the file that one names.
  report.Refuse(Refusal::kForbiddenPath, "", fmt::format("The path {} {}.", Quote(path), fault));
  return false;
}

bool CheckFoldersAbove(const FileTree& base, const ChangeSet& changes, std::string_view path,
                       Report& report) {
  for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1)) {
    const std::string_view folder = path.substr(0, slash);
    const FileChange* change = FindChange(changes, folder);
    if (change != nullptr && !change->after) continue;
    const std::optional<FileMode> mode =
        change != nullptr ? change->after->mode : base.Mode(folder);
    if (!mode || mode == FileMode::kFolder) continue;
    const std::string_view kind = mode == FileMode::kSymlink     ? "a symbolic link"
                                  : mode == FileMode::kSubmodule ? "a submodule"
                                                                 : "a file";
    report.Refuse(Refusal::kForbiddenPath, path,
                  fmt::format("The path passes through {}, which is {} and not a folder of the "
                              "project.",
                              Quote(folder), kind));
    return false;
  }
  return true;
}

bool CheckFileCount(size_t files, Report& report) {
  if (files <= kMostFiles) return true;
  report.Refuse(Refusal::kTooLarge, "",
                fmt::format("The edit changes too many files: the limit is {}.", kMostFiles));
  return false;
}

bool CheckSizes(std::string_view path, size_t file_size, size_t total_size, Report& report) {
  if (file_size > kLargestFile) {
    report.Refuse(Refusal::kTooLarge, path,
                  fmt::format("The file is too large: the limit is {} MiB.", kLargestFile >> 20));
    return false;
  }
  if (total_size > kLargestTotal) {
    report.Refuse(Refusal::kTooLarge, "",
                  fmt::format("The changed files are too large together: the limit is {} MiB.",
                              kLargestTotal >> 20));
    return false;
  }
  return true;
}

void CheckChanges(const FileTree& base, const ChangeSet& changes, Report& report) {
  if (!CheckFileCount(changes.size(), report)) return;
  const PatchedTree patched(base, changes);
  size_t total_size = 0;
  for (const FileChange& change : changes) {
    if (report.full()) break;
    if (!CheckSpelling(change.path, report)) continue;
    if (!change.after) {
      CheckFoldersAbove(base, {}, change.path, report);
      continue;
    }
    total_size += change.after->content.size();
    if (!CheckSizes(change.path, change.after->content.size(), total_size, report)) break;
    CheckWrittenFile(base, patched, changes, change, report);
  }
}

}  // namespace patchvet::edit
