// One hunk of a unified diff.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "edit/formats/diff.h"
#include "edit/formats/path_line.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {
namespace {

struct Counts {
  int64_t old_lines = 0;
  int64_t new_lines = 0;

  bool operator==(const Counts&) const = default;

  void Deduct(std::string_view line) {
    if (IsNewlineRemark(line)) return;
    old_lines -= line.starts_with('+') ? 0 : 1;
    new_lines -= line.starts_with('-') ? 0 : 1;
  }
};

// Where a hunk ends. Its counts are evidence, and never cut it short.
class HunkExtent {
 public:
  // For the hunk whose first line the scanner is at.
  HunkExtent(const Scanner& scanner, const std::optional<Counts>& counts, bool has_git_header)
      : scanner_(scanner), begin_(scanner.at), end_(begin_) {
    Counts left = counts.value_or(Counts{-1, -1});
    bool strict = true;
    for (;; ++end_) {
      const std::string_view line = scanner.Text(end_);
      if (!counted_end_ && left == Counts{} && !IsNewlineRemark(line)) counted_end_ = end_;
      // While the counts call for more, lines such as "--- x" are what their prefix says.
      const bool expected = strict && !counted_end_ && left.old_lines >= 0 && left.new_lines >= 0;
      if (end_ == scanner.lines.size() || EndsHunk(end_, expected, has_git_header)) break;
      strict &= !LacksPrefix(line);
      left.Deduct(line);
    }
    limit_ = end_;
    while (end_ > counted_end_.value_or(begin_) && scanner.Text(end_ - 1).empty()) --end_;
  }

  size_t begin() const { return begin_; }
  size_t end() const { return end_; }      // Without empty lines at the end.
  size_t limit() const { return limit_; }  // The line that stopped it.
  std::optional<size_t> counted_end() const { return counted_end_; }

  // The places where the hunk may end, the latest first. What follows each could be prose.
  std::vector<size_t> PossibleEnds() const {
    constexpr size_t kMostEarlyEnds = 3;
    const size_t earliest = StartOfProseLikeTail();
    std::vector<size_t> ends;
    if (counted_end_ && *counted_end_ >= earliest) {
      ends.push_back(*counted_end_);
      if (!HasChanges(*counted_end_, end_)) {
        size_t context_end = *counted_end_;
        while (context_end < end_ && scanner_.Text(context_end).starts_with(' ')) ++context_end;
        if (context_end > *counted_end_) ends.insert(ends.begin(), context_end);
        return ends;
      }
    } else if (!scanner_.fence) {
      for (size_t i = earliest; i + 1 < end_ && ends.size() < kMostEarlyEnds; ++i) {
        const std::string_view next = scanner_.Text(i + 1);
        if (!scanner_.Text(i).empty() || next.empty() || next.starts_with(' ')) continue;
        size_t end = i;
        while (end > earliest && scanner_.Text(end - 1).empty()) --end;
        ends.insert(ends.begin(), end);
      }
    }
    ends.insert(ends.begin(), end_);
    return ends;
  }

  bool HasChanges(size_t begin, size_t end) const {
    return std::ranges::any_of(scanner_.Slice(begin, end), IsChangeLine, &Line::text);
  }

 private:
  bool EndsHunk(size_t index, bool expected, bool has_git_header) const {
    const std::string_view line = scanner_.Text(index);
    const std::string_view next = scanner_.Text(index + 1);
    if (StartsDiffHeader(scanner_, index)) {
      if (!expected || !IsChangeLine(line)) return true;
      if (!IsFileLinePair(scanner_, index)) return false;
      return line.starts_with("--- a/") || next.starts_with("+++ b/") ||
             (!has_git_header && IsHunkHeader(scanner_.Text(index + 2)));
    }
    if (line == "-- " || line == "--") {  // A mail's signature.
      const bool version_follows = !next.empty() && IsDigit(next[0]) && Contains(next, ".");
      return version_follows || (counted_end_ == index && (next.empty() || LacksPrefix(next)));
    }
    if (!LacksPrefix(line)) return false;
    if (const std::optional<Fence> fence = Fence::Parse(line)) {
      return scanner_.fence ? scanner_.fence->IsRivalledBy(*fence) : line.starts_with('`');
    }
    const bool introduces_file =
        (line.starts_with("diff ") && IsFileLinePair(scanner_, index + 1)) ||
        (line.starts_with("Index: ") && next.starts_with("====")) || line.starts_with("Only in ") ||
        line.starts_with("Binary files ");
    return introduces_file || IsHunkHeader(line) || line == "</patch>" || line == "</diff>" ||
           StartsMail(scanner_, index) || StartsSearchReplace(scanner_, index) ||
           StartsBeginPatch(scanner_, index) || line.starts_with("*** End");
  }

  // The line after the last one that can only be a change. A list in prose also starts with '-',
  // but only after an empty line or a sentence, and never inside the diff's fence.
  size_t StartOfProseLikeTail() const {
    size_t start = begin_;
    bool after_gap = false;
    bool after_sentence = false;
    for (size_t i = begin_; i < end_; ++i) {
      const std::string_view line = scanner_.Text(i);
      after_gap |= line.empty() || LacksPrefix(line);
      after_sentence |= LacksPrefix(line);
      if (!IsChangeLine(line) && !IsNewlineRemark(line)) continue;
      const bool is_item = line.size() > 2 && line[1] == ' ' && line[2] != ' ';
      const bool like_prose =
          line.starts_with('-')
              ? after_gap && (is_item || line.starts_with("--") || line.starts_with("->"))
              : after_sentence && is_item && !scanner_.Text(i - 1).starts_with('-');
      const bool is_counted = counted_end_ && i < *counted_end_;
      if (!like_prose || start == begin_ || is_counted || scanner_.fence) {
        start = i + 1;
        after_gap = after_sentence = false;
      }
    }
    return start;
  }

  const Scanner& scanner_;
  size_t begin_;
  size_t end_;
  size_t limit_ = 0;
  std::optional<size_t> counted_end_;
};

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
