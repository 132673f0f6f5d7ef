#include "edit/edit.h"

#include <algorithm>

#include "base/finding.h"
#include "base/trees.h"
#include "edit/formats/reply.h"
#include "edit/report.h"
#include "edit/tree/draft.h"
#include "edit/tree/path_rules.h"
#include "edit/tree/resolve.h"

namespace patchvet {
namespace {

using edit::Operation;
using edit::Refusal;
using edit::Report;

ReadEdit Conclude(ChangeSet changes, const EditTarget& target, Report report) {
  if (!report.refused()) edit::CheckChanges(target.base, changes, report);
  if (!report.refused() && changes.empty()) {
    report.Refuse(Refusal::kNoChange, "",
                  target.exclude.empty()
                      ? "The edit changes nothing: the files would stay as they are."
                      : "The edit changes nothing outside the excluded files.");
  }
  const bool refused = report.refused();
  ReadEdit result;
  if (!refused) result.changes = std::move(changes);
  for (const Report::Entry& entry : refused ? report.refusals() : report.notes()) {
    result.findings.push_back(
        MakeFinding({.rule = entry.rule,
                     .severity = refused ? v1::Severity::ERROR : v1::Severity::NOTE,
                     .failure = v1::Failure::EDIT,
                     .path = entry.path,
                     .line = static_cast<uint32_t>(entry.line),
                     .message = entry.message}));
  }
  return result;
}

ReadEdit CarryOutFrom(std::string_view start, const std::vector<Operation>& operations,
                      const EditTarget& target, const Report& reading) {
  const auto attempt = [&](const std::vector<Operation>& steps) {
    Report report = reading.Below(start);
    ChangeSet changes = edit::DraftChanges(steps, start, target, report);
    return Conclude(std::move(changes), target, std::move(report));
  };
  const std::vector<Operation> merged = edit::MergeByFile(operations);
  if (merged.empty()) return attempt(operations);
  // Parts that do not fit side by side may build on each other, if they are few.
  constexpr size_t kMostSuccessiveParts = 100;
  ReadEdit result = attempt(merged);
  const bool are_few = operations.size() - merged.size() <= kMostSuccessiveParts;
  return result.refused() && are_few ? attempt(operations) : std::move(result);
}

ReadEdit CarryOut(std::vector<Operation> operations, const EditTarget& target, Report reading) {
  if (reading.refused() || !edit::NormalisePaths(operations, target, reading)) {
    return Conclude({}, target, std::move(reading));
  }
  const std::vector<std::string_view> starts = edit::StartingFolders(operations, target);
  edit::DropQuotations(operations, target.base, starts.front(), reading);
  ReadEdit first;
  for (const std::string_view start : starts) {
    Report report = reading;
    if (starts.size() > 1) {
      report.Note(edit::Leniency::kPathSpelling, "",
                  fmt::format("The paths exist both from the project's folder and from the "
                              "checkout's root. They were read from the {}.",
                              start.empty() ? "root" : "project's folder"));
    }
    ReadEdit result = CarryOutFrom(start, operations, target, report);
    if (!result.refused()) return result;
    if (first.findings.empty()) first = std::move(result);
  }
  return first;
}

}  // namespace

ReadEdit ReadEditText(std::string_view text, const EditTarget& target) {
  Report report;
  if (text.size() > kLargestPatch) {
    report.Refuse(Refusal::kTooLarge, "",
                  fmt::format("The patch is too large: the limit is {} MiB.", kLargestPatch >> 20));
    return Conclude({}, target, std::move(report));
  }
  const edit::Reply reply(text);
  std::vector<Operation> operations = edit::ReadOperations(
      reply, [&](std::string_view path) { return edit::NamesFile(target, path); }, report);
  return CarryOut(std::move(operations), target, std::move(report));
}

ReadEdit ReadEditList(const std::vector<v1::FileEdit>& edits, const EditTarget& target) {
  Report report;
  std::vector<Operation> operations = edit::OperationsOfList(edits, report);
  return CarryOut(std::move(operations), target, std::move(report));
}

ReadEdit ReadEditChanges(ChangeSet changes, const EditTarget& target) {
  Report report;
  std::erase_if(changes, [&](const FileChange& change) {
    if (!edit::IsExcluded(target, change.path)) return change.before == change.after;
    report.Note(edit::Leniency::kExcluded, change.path, "The change to this file was left out.");
    return true;
  });
  std::ranges::sort(changes, {}, &FileChange::path);
  for (FileChange& change : changes) {
    if (FindChange(changes, change.renamed_from) == nullptr) change.renamed_from.clear();
  }
  return Conclude(std::move(changes), target, std::move(report));
}

}  // namespace patchvet
