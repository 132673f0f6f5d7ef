#include "edit/tree/draft.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/limits.h"
#include "edit/report.h"
#include "edit/text/content.h"
#include "edit/text/line.h"
#include "edit/text/match.h"
#include "edit/text/placement.h"
#include "edit/tree/path_rules.h"

namespace patchvet::edit {
namespace {

using Action = Operation::Action;

std::string QuoteFrom(std::string_view start, std::string_view path) {
  return Quote(IsWithin(path, start) ? RelativePath(path, start) : std::string(path));
}

std::span<const Hunk> HunksOf(const Operation::Content& content) {
  if (const auto* diff = std::get_if<Diff>(&content)) return diff->hunks;
  if (const auto* blocks = std::get_if<Blocks>(&content)) return blocks->hunks;
  return {};
}

// For an edit that names the wrong file, these give a sentence to add to the refusal, or nothing.
// First, files of the same name elsewhere, or of a similar name in the same folder.
std::string SuggestByName(const FileTree& base, std::string_view path, std::string_view start) {
  constexpr size_t kMostSuggestions = 3;
  std::vector<std::string> found;
  std::vector<std::string_view> neighbours;
  for (const std::string& real : base.Paths()) {
    if (BaseName(real) == BaseName(path) && found.size() < kMostSuggestions) {
      found.push_back(QuoteFrom(start, real));
    }
    if (Parent(real) == Parent(path)) neighbours.push_back(BaseName(real));
  }
  if (const std::string_view name = ClosestWord(BaseName(path), neighbours); !name.empty()) {
    found.push_back(QuoteFrom(start, JoinPath(Parent(path), name)));
  }
  return found.empty() ? "" : fmt::format(" Did you mean {}?", Join(found, " or "));
}

// A file in the same folder that has the old lines of every hunk.
std::string SuggestByContent(const FileTree& base, std::string_view path, std::string_view start,
                             const Operation::Content& content) {
  constexpr size_t kMostBytesRead = 2 << 20;
  constexpr size_t kCostOfOpening = 4 << 10;
  const std::span<const Hunk> hunks = HunksOf(content);
  if (hunks.empty()) return "";
  size_t bytes_read = 0;
  SearchBudget budget;
  for (const std::string& other : PathsBelow(base.Paths(), Parent(path))) {
    if (other == path || Parent(other) != Parent(path) || Extension(other) != Extension(path)) {
      continue;
    }
    const absl::StatusOr<File> file = base.Read(other);
    if (!file.ok()) continue;
    bytes_read += kCostOfOpening + file->content.size();
    if (bytes_read > kMostBytesRead) break;
    LineList lines(file->content);
    const auto fits = [&](const Hunk& hunk) {
      return !FindMatches(lines, hunk.readings.back(), budget).empty();
    };
    if (std::ranges::all_of(hunks, fits)) {
      return fmt::format("\nThe lines are in {}. Did you mean that file?", QuoteFrom(start, other));
    }
  }
  return "";
}

class Draft {
 public:
  Draft(std::string_view start, const EditTarget& target, Report& report)
      : start_(start), target_(target), report_(report) {}

  // Within one commit, git's copies and renames all start from the files as they were before it.
  void RunCommit(std::span<const Operation> operations) {
    copied_.clear();
    for (const Operation& operation : operations) {
      if (operation.copies) {
        const std::string source = FullPath(operation.source);
        if (const FileChange* entry = Load(source); entry != nullptr && entry->after) {
          copied_.try_emplace(source, *entry->after);
        }
      } else if (operation.has_git_header && !operation.source.empty()) {
        to_be_renamed_.insert(FullPath(operation.source));
      }
    }
    for (const Operation& operation : operations) {
      if (stopped_ || report_.full() || budget_.exhausted()) return;
      const std::string path = FullPath(operation.path);
      if (IsExcluded(target_, path)) {
        report_.Note(Leniency::kExcluded, path, "The change to this file was left out.");
      } else if (!failed_.contains(path) && !Run(operation, path)) {
        failed_.insert(path);  // What follows for this file would only fail in consequence.
      }
    }
  }

  ChangeSet TakeChanges() {
    if (!displaced_.empty() && !report_.refused()) RefuseAsExisting(displaced_.begin()->first);
    for (auto& [path, change] : files_) {
      const auto source = files_.find(change.renamed_from);
      if (change.before || !change.after || source == files_.end() || source->second.after ||
          !source->second.before) {
        change.renamed_from.clear();
      }
    }
    ChangeSet changes;
    for (auto& [path, change] : files_) {
      if (change.before != change.after) changes.push_back(std::move(change));
    }
    return changes;
  }

 private:
  std::string FullPath(std::string_view path) const { return JoinPath(start_, path); }

  // Null, with a refusal, if the file is there but cannot be read.
  FileChange* Load(const std::string& path) {
    if (const auto found = files_.find(path); found != files_.end()) return &found->second;
    FileChange change{.path = path};
    const std::optional<FileMode> mode = target_.base.Mode(path);
    if (mode && mode != FileMode::kFolder && mode != FileMode::kSubmodule) {
      absl::StatusOr<File> file = target_.base.Read(path);
      if (!file.ok()) {
        report_.Refuse(Refusal::kMissingFile, path,
                       fmt::format("The file cannot be read: {}", Message(file.status())));
        return nullptr;
      }
      change.before = *std::move(file);
      change.after = change.before;
    }
    return &files_.emplace(path, std::move(change)).first->second;
  }

  bool RefuseAsExisting(std::string_view path) {
    report_.Refuse(Refusal::kFileExists, path,
                   "The edit creates this file, but it already exists. Change it instead, or "
                   "choose another name.");
    return false;
  }

  bool RefuseAsMissing(const FileChange& entry) {
    const std::string& path = entry.path;
    if (!CheckFoldersAbove(target_.base, {}, path, report_)) return false;
    std::string cause;
    if (entry.before) {
      cause = "An earlier part of the edit deletes or renames this file.";
    } else if (target_.base.Mode(path)) {
      cause = "This is a folder or a submodule, not a file.";
    } else {
      cause = fmt::format("The file {} does not exist.{}", Quote(RelativePath(path, start_)),
                          SuggestByName(target_.base, path, start_));
    }
    report_.Refuse(Refusal::kMissingFile, path, cause);
    return false;
  }

  // Puts the source of a copy or a rename at `entry`.
  bool Bring(const Operation& operation, FileChange& entry) {
    const std::string source_path = FullPath(operation.source);
    FileChange* source = Load(source_path);
    if (source == nullptr) return false;
    std::optional<File> file;
    if (operation.copies) {
      const auto copied = copied_.find(source_path);
      file = copied != copied_.end() ? copied->second : source->after;
    } else if (auto displaced = displaced_.extract(source_path)) {
      file = std::move(displaced.mapped());
    } else {
      file = std::exchange(source->after, std::nullopt);
    }
    if (!file) return RefuseAsMissing(*source);
    if (!operation.copies) {
      to_be_renamed_.erase(source_path);
      entry.renamed_from = source->before ? source_path : source->renamed_from;
    }
    if (!MakeRoom(entry)) return false;
    entry.after = std::move(file);
    return true;
  }

  // A file may give way if it is about to be renamed, as when two swap their names.
  bool MakeRoom(FileChange& entry) {
    if (!entry.after) return true;
    if (to_be_renamed_.erase(entry.path) == 0) return RefuseAsExisting(entry.path);
    displaced_[entry.path] = *std::exchange(entry.after, std::nullopt);
    return true;
  }

  bool Run(const Operation& operation, const std::string& path) {
    FileChange* entry = Load(path);
    if (entry == nullptr) return false;
    if (!operation.source.empty()) {
      if (!Bring(operation, *entry)) return false;
    } else if (operation.action == Action::kCreate) {
      if (!MakeRoom(*entry)) return false;
    } else if (!entry->after && operation.action != Action::kCreateOrModify) {
      return RefuseAsMissing(*entry);
    }
    const bool is_new = !entry->after;
    File& file = is_new ? entry->after.emplace() : *entry->after;
    if (!is_new && !CheckKind(operation, path, file)) return false;
    if (!ChangeContent(operation, path, file)) return false;
    if (operation.mode) file.mode = *operation.mode;
    if (operation.action != Action::kDelete) return true;

    const bool lists_lines = std::holds_alternative<Diff>(operation.content);
    if (lists_lines && !file.content.empty() && file.content != kByteOrderMark) {
      report_.Refuse(Refusal::kNoMatch, path,
                     fmt::format("The diff deletes this file, but leaves out some of its lines, "
                                 "such as {}.",
                                 Quote(Lines(file.content).front())));
      return false;
    }
    entry->after.reset();
    return true;
  }

  // Only git's format can mean the link itself; any other means the file behind it.
  bool CheckKind(const Operation& operation, std::string_view path, const File& file) {
    const bool is_link = file.mode == FileMode::kSymlink;
    const bool keeps_content = std::holds_alternative<std::monostate>(operation.content);
    if (is_link && !operation.has_git_header && (!keeps_content || operation.mode)) {
      report_.Refuse(Refusal::kForbiddenPath, path,
                     fmt::format("This is a symbolic link to {}. Edit the file that it points to.",
                                 Quote(file.content)));
      return false;
    }
    if (operation.mode && is_link != (operation.mode == FileMode::kSymlink)) {
      report_.Refuse(Refusal::kMalformed, path,
                     "A change of mode cannot turn a file into a symbolic link, or back. Delete "
                     "one and create the other.");
      return false;
    }
    return true;
  }

  bool ChangeContent(const Operation& operation, const std::string& path, File& file) {
    const bool keeps_content = std::holds_alternative<std::monostate>(operation.content);
    if (keeps_content && operation.action == Action::kDelete) return true;
    // Going over one file again and again is the other way to make an edit slow.
    const bool is_first_visit = visited_.insert(path).second;
    if (!is_first_visit && !budget_.Spend(file.content.size() / 16 + CountNewlines(file.content))) {
      RefuseAsTooCostly(path, report_);
      return false;
    }
    if (!CheckSizes(path, file.content.size(), 0, report_)) return false;
    std::optional<std::string> content =
        ApplyContent(operation.content, path, file.content, budget_, report_);
    if (!content) {
      if (report_.refusals().back().rule == Refusal::kNoMatch.name) {
        report_.AddToLastRefusal(SuggestByContent(target_.base, path, start_, operation.content));
      }
      return false;
    }
    written_ += content->size();
    if (!is_first_visit) written_ -= std::min(written_, file.content.size());
    file.content = *std::move(content);
    stopped_ = !CheckSizes(path, file.content.size(), written_, report_);
    return !stopped_;
  }

  std::string_view start_;
  const EditTarget& target_;
  Report& report_;
  SearchBudget budget_;
  std::map<std::string, FileChange> files_;  // `after` is the file as it is now.
  std::map<std::string, File> copied_;
  std::map<std::string, File> displaced_;
  std::set<std::string> to_be_renamed_;
  std::set<std::string> visited_;
  std::set<std::string> failed_;
  size_t written_ = 0;
  bool stopped_ = false;
};

}  // namespace

bool IsExcluded(const EditTarget& target, std::string_view path) {
  return std::ranges::any_of(target.exclude, [&](const std::string& glob) {
    return GlobMatches(glob, path) || (!target.project.empty() && IsWithin(path, target.project) &&
                                       GlobMatches(glob, RelativePath(path, target.project)));
  });
}

ChangeSet DraftChanges(std::span<const Operation> operations, std::string_view start,
                       const EditTarget& target, Report& report) {
  Draft draft(start, target, report);
  while (!operations.empty() && !report.refused()) {
    size_t count = 1;
    while (count < operations.size() && operations[count].commit == operations[0].commit) ++count;
    draft.RunCommit(operations.first(count));
    operations = operations.subspan(count);
  }
  return draft.TakeChanges();
}

}  // namespace patchvet::edit
