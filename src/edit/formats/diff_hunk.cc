
#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/text.h"
#include "edit/formats/diff_header.h"
#include "edit/formats/diff_lines.h"
#include "edit/formats/hunk_extent.h"
#include "edit/formats/path_line.h"

namespace patchvet::edit {
namespace {

struct HunkHeader {
  std::optional<uint32_t> old_start;
  std::optional<Counts> counts;
  std::string_view heading;
};

std::optional<uint32_t> TakeNumber(std::string_view& text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return number;
}

HunkHeader ParseHunkHeader(std::string_view line) {
  HunkHeader header;
  line = Trim(line.substr(2));
  const size_t close = line.find("@@");
  if (close != line.npos) header.heading = Trim(line.substr(close + 2));
  std::string_view ranges = Trim(line.substr(0, close));
  if (!ConsumePrefix(ranges, "-")) {
    if (header.heading.empty() && ranges != "...") header.heading = ranges;
    return header;
  }
  header.old_start = TakeNumber(ranges);
  const std::optional<uint32_t> old_lines = ConsumePrefix(ranges, ",") ? TakeNumber(ranges) : 1;
  ranges = Trim(ranges);
  if (!header.old_start || !ConsumePrefix(ranges, "+") || !TakeNumber(ranges)) return header;
  const std::optional<uint32_t> new_lines = ConsumePrefix(ranges, ",") ? TakeNumber(ranges) : 1;
  if (old_lines && new_lines) header.counts = {*old_lines, *new_lines};
  return header;
}

// For the hunk with which the reply ends: its fence is open, it has no change yet, or the next
// file's header has begun.
bool IsPlainlyUnfinished(const Scanner& scanner, const HunkExtent& extent) {
  const std::optional<size_t> counted_end = extent.counted_end();
  return scanner.fence || !extent.HasChanges(extent.begin(), extent.end()) ||
         (counted_end && *counted_end + 2 >= scanner.lines.size() &&
          scanner.Text(*counted_end).starts_with("--- "));
}

// For the hunk with which the reply ends, without a fence: only the counts can tell whether more
// was to come. Returns false if it was.
bool CheckLastHunk(const Scanner& scanner, const HunkExtent& extent, Counts missing, bool from_git,
                   Hunk& hunk) {
  for (const Line& line : scanner.Slice(extent.begin(), extent.end())) missing.Deduct(line.text);
  if (missing.old_lines < 0 || missing.new_lines < 0 || missing == Counts{}) return true;
  const std::string_view last = scanner.Text(extent.end() - 1);
  const bool ends_in_change = IsChangeLine(last) && extent.end() == extent.limit();
  if (missing.old_lines != missing.new_lines && (ends_in_change || from_git)) {
    hunk.old_lines_due = static_cast<size_t>(missing.old_lines);
    return missing.old_lines > 0 && !scanner.stops_within_line;
  }
  hunk.may_be_cut_off = scanner.stops_within_line;
  if (ends_in_change && scanner.stops_within_line) {
    // It is whole only if trimming the reply took the missing lines, which were then blank.
    constexpr int64_t kMostTrimmed = 10;
    if (missing.old_lines > kMostTrimmed) return false;
    for (Reading& reading : hunk.readings) {
      reading.lines.insert(reading.lines.end(), static_cast<size_t>(missing.old_lines),
                           HunkLine{.text = "", .ending = "\n"});
    }
  }
  return true;
}

// What follows the sure part of a hunk is read again as prose, for it may name the next file.
size_t NextLineToRead(const Scanner& scanner, const HunkExtent& extent, size_t sure_end) {
  const bool names_file =
      sure_end < extent.end() && scanner.is_file(Undecorated(scanner.Text(extent.end() - 1)));
  if (IsHunkHeader(scanner.Text(extent.limit())) && !names_file) return extent.limit();
  while (sure_end < extent.end() && scanner.Text(sure_end).starts_with(' ')) ++sure_end;
  return sure_end;
}

// A context line that is a fence and lost its space seems to end the diff.
std::optional<size_t> StrayChangeAfterFence(const Scanner& scanner, size_t fence) {
  for (size_t i = fence + 1; i < scanner.lines.size(); ++i) {
    const std::string_view line = scanner.Text(i);
    if (Fence::Parse(line) || IsHunkHeader(line) || StartsDiffHeader(scanner, i)) break;
    if (IsChangeLine(line) && line.size() > 2 && (IsLetter(line[1]) || line.substr(1, 2) == "  ")) {
      return i;
    }
  }
  return std::nullopt;
}

// Empty lines are strays, and no part of the hunk, if its counts hold just without them.
void AddReadingWithoutStrays(std::span<const Line> body, const Line& marker, Counts left,
                             Hunk& hunk) {
  const auto is_empty = [](const Line& line) { return line.text.empty(); };
  if (std::ranges::none_of(body, is_empty)) return;
  std::vector<Line> kept;
  std::ranges::remove_copy_if(body, std::back_inserter(kept), is_empty);
  for (const Line& line : kept) left.Deduct(line.text);
  if (left == Counts{}) {
    AddReadings(kept, marker, "ignoring empty lines that the hunk does not count", hunk);
  }
}

void NoteLeniencies(const Scanner& scanner, std::string_view path, const HunkHeader& header,
                    const HunkExtent& extent, size_t sure_end) {
  if (!header.counts) {
    scanner.report.Note(Leniency::kMissingHeader, path,
                        "A hunk has no line numbers, and was placed by its lines.");
  } else if (extent.counted_end() != sure_end) {
    scanner.report.Note(Leniency::kWrongCounts, path,
                        "The counts in a hunk's header are wrong. All of its lines were read.");
  }
  if (std::ranges::any_of(scanner.Slice(extent.begin(), sure_end), [](const Line& line) {
        return line.text.empty() || LacksPrefix(line.text);
      })) {
    scanner.report.Note(Leniency::kLostPrefix, path,
                        "Lines without a leading space were read as context.");
  }
}

}  // namespace

std::optional<Hunk> ReadDiffHunk(Scanner& scanner, const DiffHeader& file) {
  const std::string& path = file.operation.path;
  const bool is_bare = !IsHunkHeader(scanner.Current());
  const Line& marker = scanner.lines[is_bare ? scanner.at - 1 : scanner.at];
  HunkHeader header;
  if (!is_bare) header = ParseHunkHeader(scanner.lines[scanner.at++].text);
  const HunkExtent extent(scanner, header.counts, file.operation.has_git_header);
  if (is_bare && !extent.HasChanges(extent.begin(), extent.end())) {
    scanner.RefuseAsMalformed(extent.limit(), "stands before the changes, where `@@` belongs");
    return std::nullopt;
  }
  const std::vector<size_t> ends = extent.PossibleEnds();
  const bool counts_hold = extent.counted_end() == ends.back();
  const bool is_last = extent.limit() == scanner.lines.size();

  Hunk hunk{.heading = header.heading};
  if (header.counts && extent.counted_end() != extent.end()) {
    AddReadingWithoutStrays(scanner.Slice(extent.begin(), extent.end()), marker, *header.counts,
                            hunk);
  }
  for (const size_t end : ends) {
    const bool skips_changes = extent.HasChanges(end, extent.end());
    AddReadings(scanner.Slice(extent.begin(), end), marker,
                skips_changes ? "taking the list after the hunk as prose" : "", hunk);
  }
  const std::vector<HunkLine>& lines = hunk.readings.back().lines;
  const bool has_old_lines = std::ranges::any_of(lines, &HunkLine::in_old);
  // A range of no lines is named by the line before it.
  if (header.old_start && has_old_lines) {
    hunk.stated_index = std::max<size_t>(*header.old_start, 1) - 1;
  } else if (header.counts && header.counts->old_lines == 0) {
    hunk.stated_index = header.old_start;
  }
  hunk.at_end = std::ranges::any_of(lines, [](const HunkLine& l) { return l.ending.empty(); });
  // Saved with carriage returns, only its old lines can tell which line ends it means.
  const bool shows_line_ends = has_old_lines || !marker.ending.starts_with('\r');
  hunk.well_formed_git = counts_hold && file.operation.has_git_header && shows_line_ends;

  const bool can_count = header.counts && scanner.counts_trusted && ends.size() == 1;
  if (is_last && (IsPlainlyUnfinished(scanner, extent) ||
                  (can_count &&
                   !CheckLastHunk(scanner, extent, *header.counts, !file.new_id.empty(), hunk)))) {
    scanner.RefuseAsCutOff("inside a hunk for " + Quote(path) +
                           (scanner.fence ? "" : ", short of what its `@@` line announces"));
    return std::nullopt;
  }
  if (scanner.fence && !counts_hold && Fence::Parse(scanner.Text(extent.limit()))) {
    if (const std::optional<size_t> stray = StrayChangeAfterFence(scanner, extent.limit())) {
      scanner.RefuseAsMalformed(*stray,
                                "looks like a change, but follows the end of the diff's "
                                "code fence. Start every unchanged line with a space");
      return std::nullopt;
    }
  }

  if (header.counts && !counts_hold) scanner.counts_trusted = false;
  NoteLeniencies(scanner, path, header, extent, ends.back());
  scanner.at = NextLineToRead(scanner, extent, ends.back());
  return hunk;
}

}  // namespace patchvet::edit
