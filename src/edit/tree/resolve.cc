#include "edit/tree/resolve.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string_view>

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

const WholeText* FencedText(const Operation& operation) {
  const auto* whole = std::get_if<WholeText>(&operation.content);
  return whole != nullptr && whole->fenced ? whole : nullptr;
}

std::string TrimmedLines(std::string_view text) {
  std::string trimmed = "\n";
  for (const std::string_view line : Lines(text)) {
    if (!Trim(line).empty()) trimmed.append(Trim(line)) += '\n';
  }
  return trimmed;
}

bool Quotes(std::string_view part, std::string_view file) {
  const std::string needle = TrimmedLines(part);
  const std::string haystack = TrimmedLines(file);
  return memmem(haystack.data(), haystack.size(), needle.data(), needle.size()) != nullptr;
}

template <typename Content>
bool AppendHunks(const Operation& from, Operation& to) {
  const auto* more = std::get_if<Content>(&from.content);
  auto* content = std::get_if<Content>(&to.content);
  if (more == nullptr || content == nullptr) return false;
  content->hunks.insert(content->hunks.end(), more->hunks.begin(), more->hunks.end());
  return true;
}

// A second git header starts a later diff, made against the result of the first.
bool MayContinue(const Operation& operation) {
  return operation.action == Operation::Action::kModify && !operation.has_git_header &&
         operation.source.empty() && !operation.mode;
}

bool HasRepeatedPath(const std::vector<Operation>& operations) {
  std::map<std::string_view, int> counts;
  for (const Operation& operation : operations) {
    if (++counts[operation.path] > 1 && MayContinue(operation)) return true;
  }
  return false;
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

void DropQuotations(std::vector<Operation>& operations, const FileTree& base,
                    std::string_view start, Report& report) {
  std::set<std::string> edited;
  for (const Operation& operation : operations) {
    if (FencedText(operation) == nullptr) edited.insert(operation.path);
  }
  struct Given {
    std::string text;
    bool is_quotation = false;
  };
  std::map<std::string, Given> given;
  std::erase_if(operations, [&](const Operation& operation) {
    const WholeText* whole = FencedText(operation);
    if (whole == nullptr || report.refused()) return false;
    const std::string& path = operation.path;
    const auto [entry, is_first] = given.try_emplace(path, Given{whole->text});
    if (!is_first) {
      if (entry->second.text == whole->text) return true;
      if (!entry->second.is_quotation) {
        report.Refuse(Refusal::kAmbiguous, path,
                      "The reply has two different code blocks under this path, and each would "
                      "replace the whole file. Send the file once, complete.");
        return false;
      }
    }
    const absl::StatusOr<File> file = base.Read(JoinPath(start, path));
    if (!file.ok()) return false;
    const bool is_quotation =
        file->content == whole->text || (!edited.empty() && Quotes(whole->text, file->content));
    entry->second = {whole->text, is_quotation && is_first};
    if (is_quotation) {
      report.Note(Leniency::kQuotation, path, "A code block that quotes the file was ignored.");
    } else if (edited.contains(path)) {
      report.Refuse(Refusal::kAmbiguous, path,
                    "The reply both edits this file and has a code block under its path, which "
                    "would replace the whole file. Send only one of them.");
    }
    return is_quotation;
  });
}

std::vector<Operation> MergeByFile(const std::vector<Operation>& operations) {
  std::vector<Operation> merged;
  if (!HasRepeatedPath(operations)) return merged;
  std::map<std::string_view, size_t> latest;
  for (const Operation& operation : operations) {
    const auto earlier = latest.find(operation.path);
    if (earlier != latest.end() && MayContinue(operation)) {
      Operation& whole = merged[earlier->second];
      if (whole.commit == operation.commit && whole.action == Operation::Action::kModify &&
          (AppendHunks<Diff>(operation, whole) || AppendHunks<Blocks>(operation, whole))) {
        continue;
      }
    }
    latest.erase(operation.source);
    latest[operation.path] = merged.size();
    merged.push_back(operation);
  }
  if (merged.size() == operations.size()) merged.clear();
  return merged;
}

}  // namespace patchvet::edit
