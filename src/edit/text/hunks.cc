#include "edit/text/hunks.h"

#include <algorithm>

#include <fmt/core.h>

namespace patchvet::edit {
namespace {

using Kind = HunkLine::Kind;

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
