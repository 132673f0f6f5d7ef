#include "edit/text/hunks.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "edit/text/placement.h"

namespace patchvet::edit {
namespace {

using Kind = HunkLine::Kind;

std::string HunkName(size_t index, size_t count) {
  return count == 1 ? "The hunk" : fmt::format("Hunk {} of {}", index + 1, count);
}

// The old lines from a hunk's first change to its last. Only context may be shared.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  Span At(const Match& match) const { return {match.start + begin, match.start + end}; }
  bool Precedes(const Span& next) const { return end <= next.begin && begin < next.end; }
};

Span ChangedSpan(const Reading& reading) {
  std::optional<Span> span;
  size_t old_lines = 0;
  for (const HunkLine& line : reading.lines) {
    const size_t above = old_lines;
    old_lines += line.in_old() ? 1 : 0;
    if (line.kind != Kind::kContext) span = {span ? span->begin : above, old_lines};
  }
  return span.value_or(Span{});
}

bool ChangesNothing(const Candidates& candidates) {
  return std::ranges::all_of(candidates.reading.lines,
                             [](const HunkLine& line) { return line.kind == Kind::kContext; });
}

// Hunks come in the file's order. Drops the matches that leave no room for the other hunks,
// unless no order is possible at all.
void NarrowByOrder(std::vector<Candidates>& hunks) {
  std::vector<Span> spans;
  std::vector<std::span<const Match>> possible;
  for (const Candidates& hunk : hunks) {
    spans.push_back(ChangedSpan(hunk.reading));
    possible.emplace_back(hunk.matches);
  }
  const auto in_order = [&](size_t upper, const Match& above, const Match& below) {
    return spans[upper].At(above).Precedes(spans[upper + 1].At(below));
  };
  for (size_t i = 1; i < hunks.size(); ++i) {
    while (!in_order(i - 1, possible[i - 1].front(), possible[i].front())) {
      possible[i] = possible[i].subspan(1);
      if (possible[i].empty()) return;
    }
  }
  for (size_t i = hunks.size() - 1; i > 0; --i) {
    while (!in_order(i - 1, possible[i - 1].back(), possible[i].back())) {
      possible[i - 1] = possible[i - 1].first(possible[i - 1].size() - 1);
    }
  }
  for (size_t i = 0; i < hunks.size(); ++i) {
    hunks[i].matches = std::vector(possible[i].begin(), possible[i].end());
  }
}

bool SortAndCheckOverlap(OpenFile& file, std::vector<Candidates>& placed) {
  std::vector<std::pair<Span, Candidates*>> order;
  order.reserve(placed.size());
  for (Candidates& hunk : placed) {
    order.emplace_back(ChangedSpan(hunk.reading).At(hunk.matches.front()), &hunk);
  }
  std::ranges::sort(
      order, {}, [](const auto& entry) { return std::pair(entry.first.begin, entry.first.end); });
  std::vector<Candidates> sorted;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i > 0 && !order[i - 1].first.Precedes(order[i].first)) {
      const size_t line = order[i].first.begin + 1;
      file.report.Refuse(Refusal::kOverlap, file.path,
                         fmt::format("Two hunks change line {}. Merge them into one.", line), line);
      return false;
    }
    sorted.push_back(std::move(*order[i].second));
  }
  placed = std::move(sorted);
  return true;
}

// For a file that has not been changed yet: one match for each hunk, from top to bottom, with
// no two changing the same line.
std::optional<std::vector<Candidates>> PlaceDiff(OpenFile& file, std::span<const Hunk> hunks) {
  std::vector<Candidates> placed;
  ptrdiff_t drift = 0;
  for (size_t i = 0; i < hunks.size() && !file.report.full() && !file.budget.exhausted(); ++i) {
    const Hunk& hunk = hunks[i];
    std::optional<Candidates> found = FindCandidates(file, hunk, HunkName(i, hunks.size()), drift);
    if (!found) continue;
    if (hunk.stated_index && found->matches.size() == 1) {
      drift = found->matches.front().start - static_cast<ptrdiff_t>(*hunk.stated_index);
    }
    placed.push_back(*std::move(found));
  }
  if (placed.size() < hunks.size()) return std::nullopt;
  if (placed.empty()) return placed;

  NarrowByOrder(placed);
  for (size_t i = 0; i < placed.size(); ++i) {
    if (placed[i].matches.size() > 1 && !ChangesNothing(placed[i])) {
      RefuseAsAmbiguous(file, placed[i], HunkName(i, placed.size()));
      return std::nullopt;
    }
  }
  std::erase_if(placed, ChangesNothing);
  if (!SortAndCheckOverlap(file, placed)) return std::nullopt;
  return placed;
}

// The line that each old line of a reading stands on, and then the line after them.
std::vector<LineId> OldLineIds(const LineList& file, const Candidates& placed) {
  std::vector<LineId> ids = {placed.matches.front().start};
  for (size_t left = CountOldLines(placed.reading); left > 0; --left) {
    ids.push_back(file.Next(ids.back()));
  }
  return ids;
}

// A diff that has the file's own line ends on its old lines means those on its new lines too.
bool KnowsLineEnds(const OpenFile& file, const Candidates& placed, std::span<const LineId> ids) {
  bool shown = placed.hunk->well_formed_git || file.original.empty();
  for (const HunkLine& line : placed.reading.lines) {
    if (!line.in_old()) continue;
    if (!line.ending.empty()) {
      if (line.ending != file.lines[ids.front()].ending) return false;
      shown = true;
    }
    ids = ids.subspan(1);
  }
  return shown;
}

void NoteLeniencies(OpenFile& file, const Candidates& placed) {
  const Match match = placed.matches.front();
  const size_t line = file.lines.Number(match.start);
  const auto note = [&](Leniency::Rule leniency, std::string_view how) {
    file.report.Note(leniency, file.path, fmt::format("Matched at line {}, {}.", line, how));
  };
  if (const auto stated = placed.hunk->stated_index; stated && *stated != match.start) {
    note(Leniency::kShiftedLines, fmt::format("shifted from the stated line {}", *stated + 1));
  }
  if (match.fit == Fit::kTrailingSpace) {
    note(Leniency::kTrailingSpace, "ignoring trailing white space");
  } else if (match.fit == Fit::kLostPrefix) {
    note(Leniency::kLostPrefix, "restoring the leading space of context lines");
  } else if (match.fit == Fit::kIndentation) {
    note(Leniency::kIndentation, "with another indentation, which the new lines were given too");
  }
  if (placed.drops_blank_lines) note(Leniency::kBlankLines, "ignoring blank lines around the edit");
  if (!placed.reading.assumption.empty()) note(Leniency::kReading, placed.reading.assumption);
}

// Only a hunk whose two sides end differently changes whether the file ends in a newline.
void SetFinalNewline(LineList& file, const Reading& reading) {
  bool old_has_one = true;
  bool new_has_one = true;
  for (const HunkLine& line : reading.lines) {
    if (line.in_old()) old_has_one = !line.ending.empty();
    if (line.in_new()) new_has_one = !line.ending.empty();
  }
  if (old_has_one != new_has_one) file.set_ends_in_newline(new_has_one);
}

struct Splice {
  std::vector<LineId> ids;
  std::optional<Reindent> reindent;
  bool keeps_written_ends = false;
};

// Reads the file, and so comes before any hunk of the same diff changes it.
Splice Prepare(OpenFile& file, const Candidates& placed) {
  NoteLeniencies(file, placed);
  const Match match = placed.matches.front();
  Splice splice{.ids = OldLineIds(file.lines, placed)};
  if (match.fit == Fit::kIndentation) {
    splice.reindent = ReindentAt(file.lines, placed.reading, match.start);
  }
  return splice;
}

void Perform(OpenFile& file, const Reading& reading, const Splice& splice) {
  LineList& lines = file.lines;
  auto id = splice.ids.begin();
  // In a file of mixed line ends, new lines follow their neighbours.
  std::string_view ending = lines[*id == lines.end() ? lines.Previous(*id) : *id].ending;
  if (ending.empty()) ending = lines.usual_ending();
  for (const HunkLine& line : reading.lines) {
    if (line.in_old()) {
      ending = lines[*id].ending;
      if (line.kind == Kind::kRemoved) lines.Remove(*id);
      ++id;
      continue;
    }
    Line added{line.text, splice.keeps_written_ends && !line.ending.empty() ? line.ending : ending};
    if (splice.reindent && !IsBlank(line.text)) {
      added.text = lines.Keep(*splice.reindent->Apply(line.text));
    }
    if (!line.ending.empty() && added.ending != line.ending) {
      file.report.Note(Leniency::kLineEnds, file.path, "New lines got the file's line ends.");
    }
    lines.InsertBefore(*id, added);
  }
  if (splice.ids.back() == lines.end()) SetFinalNewline(lines, reading);
}

}  // namespace

Reading ReadingOf(std::span<const Line> old_lines, std::span<const Line> new_lines) {
  const size_t shorter = std::min(old_lines.size(), new_lines.size());
  size_t head = 0;
  while (head < shorter && old_lines[head].text == new_lines[head].text) ++head;
  size_t tail = 0;
  while (head + tail < shorter &&
         old_lines.last(tail + 1).front().text == new_lines.last(tail + 1).front().text) {
    ++tail;
  }
  Reading reading;
  const auto append = [&](Kind kind, std::span<const Line> lines) {
    for (const Line& line : lines) reading.lines.push_back({kind, line.text, "\n"});
  };
  append(Kind::kContext, old_lines.first(head));
  append(Kind::kRemoved, old_lines.subspan(head, old_lines.size() - head - tail));
  append(Kind::kAdded, new_lines.subspan(head, new_lines.size() - head - tail));
  append(Kind::kContext, old_lines.last(tail));
  return reading;
}

bool ApplyDiff(OpenFile& file, const Diff& diff) {
  const std::optional<std::vector<Candidates>> placed = PlaceDiff(file, diff.hunks);
  if (!placed) return false;
  std::vector<Splice> splices;
  for (const Candidates& hunk : *placed) {
    Splice& splice = splices.emplace_back(Prepare(file, hunk));
    splice.keeps_written_ends = KnowsLineEnds(file, hunk, splice.ids);
  }
  for (size_t i = 0; i < splices.size(); ++i) Perform(file, (*placed)[i].reading, splices[i]);
  return true;
}

bool ApplyBlocks(OpenFile& file, const Blocks& blocks) {
  const size_t count = blocks.hunks.size();
  size_t applied = 0;
  for (size_t i = 0; i < count && !file.report.full() && !file.budget.exhausted(); ++i) {
    const std::string name =
        count == 1 ? "The search text" : fmt::format("Search text {} of {}", i + 1, count);
    const std::optional<Candidates> found = FindCandidates(file, blocks.hunks[i], name);
    if (!found) continue;
    if (found->matches.size() > 1) {
      RefuseAsAmbiguous(file, *found, name);
      continue;
    }
    if (CountOldLines(found->reading) == 0 && !file.lines.empty()) {
      file.report.Note(Leniency::kAppended, file.path,
                       "The search text is empty, so the new lines went to the end of the file.");
    }
    Perform(file, found->reading, Prepare(file, *found));
    ++applied;
  }
  return applied == count;
}

void ReplaceAllLines(OpenFile& file, std::string_view text) {
  Splice splice;
  for (LineId id = 0; id <= file.lines.end(); ++id) splice.ids.push_back(id);
  Perform(file, ReadingOf(SplitLines(file.original), SplitLines(text)), splice);
}

}  // namespace patchvet::edit
