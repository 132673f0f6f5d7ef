// *** Begin Patch, then sections that add, delete or update one file each, then *** End Patch.

#include "base/text.h"
#include "edit/formats/diff.h"
#include "edit/formats/path_line.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {
namespace {

using Action = Operation::Action;

constexpr std::string_view kBegin = "*** Begin Patch";
constexpr std::string_view kEnd = "*** End Patch";
constexpr std::string_view kEndOfFile = "*** End of File";

std::optional<Operation> ParseSection(std::string_view line) {
  Operation operation;
  if (ConsumePrefix(line, "*** Add File:")) {
    operation.action = Action::kCreate;
  } else if (ConsumePrefix(line, "*** Delete File:")) {
    operation.action = Action::kDelete;
  } else if (!ConsumePrefix(line, "*** Update File:")) {
    return std::nullopt;
  }
  operation.path = Undecorated(line);
  return operation;
}

bool IsDirective(std::string_view line) { return line.starts_with("*** "); }

// What follows "@@": the line that the hunk stands under, or a unified diff's line numbers.
void ReadAnchor(std::string_view line, Hunk& hunk) {
  line = Trim(line.substr(2));
  if (line.starts_with('-') && line.size() > 1 && IsDigit(line[1])) {
    const size_t close = line.find("@@");
    if (close != line.npos) hunk.heading = Trim(line.substr(close + 2));
    return;
  }
  if (line.ends_with("@@")) line = Trim(line.substr(0, line.size() - 2));
  if (!line.empty() && line != "...") hunk.anchors.push_back(line);
}

Diff ReadHunks(Scanner& scanner) {
  const Line& marker = scanner.lines[scanner.at - 1];
  Diff diff;
  while (!scanner.done() && !IsDirective(scanner.Current())) {
    Hunk hunk;
    for (; IsHunkHeader(scanner.Current()); ++scanner.at) ReadAnchor(scanner.Current(), hunk);
    const size_t begin = scanner.at;
    while (!scanner.done() && !IsDirective(scanner.Current()) && !IsHunkHeader(scanner.Current())) {
      ++scanner.at;
    }
    size_t end = scanner.at;
    while (end > begin && scanner.Text(end - 1).empty()) --end;
    hunk.at_end = TrimEnd(scanner.Current()) == kEndOfFile;
    if (hunk.at_end) ++scanner.at;
    if (end == begin) continue;
    AddReadings(scanner.Slice(begin, end), marker, "", hunk);
    diff.hunks.push_back(std::move(hunk));
  }
  return diff;
}

void ReadSection(Scanner& scanner, Operation operation) {
  const size_t start = scanner.at++;
  if (std::string_view line = scanner.Current();
      operation.action == Action::kModify && ConsumePrefix(line, "*** Move to:")) {
    operation.source = std::exchange(operation.path, std::string(Undecorated(line)));
    ++scanner.at;
  }
  if (IsFileLinePair(scanner, scanner.at) && IsHunkHeader(scanner.Text(scanner.at + 2))) {
    scanner.at += 2;
  }
  if (Diff diff = ReadHunks(scanner); !diff.hunks.empty()) {
    operation.content = std::move(diff);
  } else if (operation.action == Action::kModify && operation.source.empty() && !scanner.done()) {
    scanner.RefuseAsMalformed(start, "is followed by no change");
  }
  scanner.Add(std::move(operation));
}

}  // namespace

bool StartsBeginPatch(const Scanner& scanner, size_t index) {
  const std::string_view line = scanner.Text(index);
  return Trim(line) == kBegin || ParseSection(line);
}

void ReadBeginPatch(Scanner& scanner) {
  if (Trim(scanner.Current()) == kBegin) scanner.at = scanner.SkipBlank(scanner.at + 1);
  while (!scanner.done() && !scanner.report.refused()) {
    // A shell's closing quote may follow.
    if (Trim(scanner.Current()).starts_with(kEnd)) {
      ++scanner.at;
      return;
    }
    if (std::optional<Operation> operation = ParseSection(scanner.Current())) {
      ReadSection(scanner, *std::move(operation));
    } else if (scanner.at + 1 == scanner.lines.size()) {
      break;
    } else {
      scanner.RefuseAsMalformed(scanner.at,
                                "should be `*** Add File:`, `*** Update File:`, "
                                "`*** Delete File:` or `*** End Patch`");
    }
  }
  if (!scanner.report.refused()) scanner.RefuseAsCutOff("before `*** End Patch`");
}

}  // namespace patchvet::edit
