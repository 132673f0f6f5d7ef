// What the readers of all formats share.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "edit/formats/reply.h"
#include "edit/operation.h"
#include "edit/report.h"
#include "edit/text/line.h"

namespace patchvet::edit {

// One of Markdown's code fences.
struct Fence {
  std::string_view indent;
  std::string_view marks;  // Three or more backquotes or tildes.
  std::string_view info;   // What follows them, such as "python".

  static std::optional<Fence> Parse(std::string_view line);

  // Whether `other` has enough of the same marks to end this fence.
  bool IsRivalledBy(const Fence& other) const { return other.marks.starts_with(marks); }
  bool IsClosedBy(const Fence& other) const { return IsRivalledBy(other) && other.info.empty(); }
};

struct Scanner {
  std::vector<Line> lines;
  bool stops_within_line = false;
  const FileTest& is_file;
  Report& report;

  size_t at = 0;
  size_t prose_start = 0;      // The first line after the last edit.
  std::optional<Fence> fence;  // The one that `at` is in.
  size_t fence_start = 0;      // The first line inside it.
  size_t commit = 0;
  bool counts_trusted = true;  // No hunk so far has had wrong counts.
  std::vector<Operation> operations;

  bool done() const { return at >= lines.size(); }

  // Empty past the end.
  std::string_view Text(size_t index) const {
    return index < lines.size() ? lines[index].text : std::string_view();
  }
  std::string_view Current() const { return Text(at); }

  // The first line from `index` on that is not blank, or the number of lines.
  size_t SkipBlank(size_t index) const {
    while (index < lines.size() && IsBlank(lines[index].text)) ++index;
    return index;
  }

  // The lines from `begin` up to `end`.
  std::span<const Line> Slice(size_t begin, size_t end) const {
    return std::span(lines).subspan(begin, end - begin);
  }

  void Add(Operation operation);

  // `where` completes "it stops ...".
  void RefuseAsCutOff(std::string_view where) const;
  void RefuseAsMalformed(size_t index, std::string_view fault) const;
};

// Each format is two functions and a row of the table in reply.cc. `Starts` says whether it
// begins at a line. `Read` is called there, and moves past at least that line or refuses.

bool StartsMail(const Scanner& scanner, size_t index);

bool StartsUnifiedDiff(const Scanner& scanner, size_t index);
void ReadUnifiedDiff(Scanner& scanner);
// Whether the fence at `opener` holds the lines of a diff, by its language or by their look.
bool HoldsDiffLines(const Scanner& scanner, size_t opener);

bool StartsSearchReplace(const Scanner& scanner, size_t index);
void ReadSearchReplace(Scanner& scanner);

bool StartsBeginPatch(const Scanner& scanner, size_t index);
void ReadBeginPatch(Scanner& scanner);

bool StartsWholeFile(const Scanner& scanner, size_t index);
void ReadWholeFile(Scanner& scanner);

}  // namespace patchvet::edit
