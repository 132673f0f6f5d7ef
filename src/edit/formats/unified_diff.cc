// Unified diffs, from git's exact ones to those that have lost their headers.

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "edit/formats/diff.h"
#include "edit/formats/path_line.h"
#include "edit/formats/scanner.h"
#include "edit/git/binary_patch.h"

namespace patchvet::edit {
namespace {

using Action = Operation::Action;

bool IsBinaryRemark(std::string_view line) {
  return line.starts_with("Binary files ") && TrimEnd(line).ends_with(" differ");
}

// The first line in a fence that has changes, but no header of any kind.
bool StartsBareLines(const Scanner& scanner, size_t index) {
  if (!scanner.fence || index != scanner.fence_start || !HoldsDiffLines(scanner, index - 1)) {
    return false;
  }
  constexpr int kMostFencesAsContext = 8;
  int fences = 0;
  bool has_changes = false;
  for (size_t i = index; i < scanner.lines.size(); ++i) {
    const std::string_view line = scanner.Text(i);
    if (Fence::Parse(line) && (!line.starts_with(' ') || ++fences > kMostFencesAsContext)) break;
    if (IsHunkHeader(line)) return has_changes;
    if (StartsDiffHeader(scanner, i) || StartsSearchReplace(scanner, i) ||
        StartsBeginPatch(scanner, i) || StartsMail(scanner, i)) {
      return false;
    }
    has_changes |= IsChangeLine(line) && line != "---";
  }
  return has_changes;
}

// Reads "literal N" or "delta N" and its data. False if it is damaged.
bool ReadBinaryData(Scanner& scanner, BinaryPatch& patch) {
  std::string_view line = scanner.Current();
  patch.kind = line.starts_with("delta ") ? BinaryPatch::Kind::kDelta : BinaryPatch::Kind::kLiteral;
  if ((!ConsumePrefix(line, "literal ") && !ConsumePrefix(line, "delta ")) ||
      std::from_chars(line.data(), line.data() + line.size(), patch.size).ec != std::errc()) {
    return false;
  }
  ++scanner.at;
  while (DecodeBinaryLine(scanner.Current(), patch.deflated)) ++scanner.at;
  return !patch.deflated.empty() && (IsBlank(scanner.Current()) || Fence::Parse(scanner.Current()));
}

void ReadBinary(Scanner& scanner, DiffHeader header) {
  BinaryPatch patch{.old_id = header.old_id};
  const bool has_data = !IsBinaryRemark(scanner.Current());
  ++scanner.at;
  if (has_data && !ReadBinaryData(scanner, patch)) {
    if (scanner.at + 1 >= scanner.lines.size()) {
      scanner.RefuseAsCutOff("inside the binary data for " + Quote(header.operation.path));
    } else {
      scanner.RefuseAsMalformed(scanner.at, "is not valid binary data");
    }
    return;
  }
  if (has_data || header.operation.action != Action::kDelete) {
    header.operation.content = std::move(patch);
  }
  scanner.Add(std::move(header.operation));
}

// Whether a header with no hunk says all that there is to do.
bool IsComplete(const DiffHeader& header) {
  const Operation& operation = header.operation;
  if (operation.action == Action::kDelete) return true;
  if (operation.action == Action::kCreate) {
    // The empty file's id, by SHA-1 and by SHA-256.
    return header.new_id.empty() || header.new_id.starts_with("e69d") ||
           header.new_id.starts_with("473a");
  }
  return header.old_id == header.new_id && (operation.mode || !operation.source.empty());
}

void AddWithoutHunks(Scanner& scanner, DiffHeader header, size_t start) {
  const bool is_last =
      scanner.SkipBlank(scanner.at + (scanner.stops_within_line ? 1 : 0)) >= scanner.lines.size();
  const bool hunk_was_due = header.has_file_lines && header.operation.action != Action::kDelete;
  if (IsComplete(header) && !(is_last && hunk_was_due)) {
    scanner.Add(std::move(header.operation));
  } else if (is_last) {
    scanner.RefuseAsCutOff("after the header for " + Quote(header.operation.path));
  } else {
    scanner.RefuseAsMalformed(start, "starts a diff that has no hunk");
  }
}

// Whether lines of a hunk follow a header directly, with no "@@" between.
bool BareLinesFollow(const Scanner& scanner, const DiffHeader& header) {
  if (!header.has_file_lines && IsComplete(header)) {
    return scanner.Current().starts_with('+') && header.operation.action == Action::kCreate;
  }
  for (size_t i = scanner.at; i < scanner.lines.size(); ++i) {
    const std::string_view line = scanner.Text(i);
    if (StartsDiffHeader(scanner, i) || IsHunkHeader(line) || line.starts_with("```")) break;
    if (IsChangeLine(line)) return line != "-- " && (!IsComplete(header) || i == scanner.at);
  }
  return false;
}

void ReadHunks(Scanner& scanner, DiffHeader header) {
  Diff diff;

  do {
    std::optional<Hunk> hunk = ReadDiffHunk(scanner, header);
    if (!hunk) return;
    diff.hunks.push_back(*std::move(hunk));
  } while (IsHunkHeader(scanner.Current()));

  Operation& operation = header.operation;
  Hunk& first = diff.hunks.front();
  if (operation.action == Action::kModify && diff.hunks.size() == 1 &&
      first.stated_index.value_or(0) == 0 &&
      std::ranges::none_of(first.readings.back().lines, &HunkLine::in_old)) {
    operation.action = Action::kCreateOrModify;
    // If the file exists, a model may mean to replace its lines, and not to add above them.
    if (!first.well_formed_git) first.stated_index.reset();
  }
  operation.content = std::move(diff);
  scanner.Add(std::move(operation));
}

void ReadHeaderlessHunks(Scanner& scanner) {
  DiffHeader header{.operation = {.path = FileMeantAt(scanner, scanner.at)}};
  const std::string& path = header.operation.path;
  if (path.empty()) {
    return scanner.RefuseAsMalformed(scanner.at,
                                     "starts a hunk, but no file is named for it. Put "
                                     "`--- a/PATH` and `+++ b/PATH` above it");
  }
  scanner.report.Note(Leniency::kMissingHeader, path,
                      "A hunk has no file header; the file is the one named above it.");
  ReadHunks(scanner, std::move(header));
}

// Diffs that must not be skipped as prose, or the rest would be applied without them.
std::string_view UnreadableKind(const Scanner& scanner, size_t index) {
  const std::string_view line = scanner.Text(index);
  if (line.starts_with("diff --cc ") || line.starts_with("diff --combined ") ||
      line.starts_with("@@@ -")) {
    return "starts the combined diff of a merge. Send a diff against one parent";
  }
  if (line.starts_with("*** ") && scanner.Text(index + 1).starts_with("--- ") &&
      scanner.Text(index + 2).starts_with("********")) {
    return "starts a context diff. Send a unified diff: diff -u";
  }
  if (IsBinaryRemark(line)) return "does not say how they differ. Use: git diff --binary";
  return "";
}

}  // namespace

bool HoldsDiffLines(const Scanner& scanner, size_t opener) {
  const std::string language = AsciiLower(Fence::Parse(scanner.Text(opener))->info);
  if (language == "diff" || language == "patch" || language == "udiff") return true;
  bool removes = false;
  bool adds = false;
  for (size_t i = opener + 1; i < scanner.lines.size() && !Fence::Parse(scanner.Text(i)); ++i) {
    const std::string_view line = scanner.Text(i);
    if (LacksPrefix(line)) return false;
    removes |= line.starts_with('-');
    adds |= line.starts_with('+');
  }
  return removes && adds;
}

bool StartsUnifiedDiff(const Scanner& scanner, size_t index) {
  return StartsDiffHeader(scanner, index) || IsHunkHeader(scanner.Text(index)) ||
         StartsBareLines(scanner, index) || !UnreadableKind(scanner, index).empty();
}

void ReadUnifiedDiff(Scanner& scanner) {
  const size_t start = scanner.at;
  if (const std::string_view fault = UnreadableKind(scanner, start); !fault.empty()) {
    return scanner.RefuseAsMalformed(start, fault);
  }
  if (!StartsDiffHeader(scanner, start)) {
    return ReadHeaderlessHunks(scanner);
  }
  std::optional<DiffHeader> header = ReadDiffHeader(scanner);
  if (!header) return;
  const size_t next = scanner.SkipBlank(scanner.at);
  if (scanner.Current() == "GIT binary patch" || IsBinaryRemark(scanner.Current())) {
    ReadBinary(scanner, *std::move(header));
  } else if (IsHunkHeader(scanner.Text(next))) {
    scanner.at = next;
    ReadHunks(scanner, *std::move(header));
  } else if (BareLinesFollow(scanner, *header)) {
    ReadHunks(scanner, *std::move(header));
  } else {
    AddWithoutHunks(scanner, *std::move(header), start);
  }
}

}  // namespace patchvet::edit
