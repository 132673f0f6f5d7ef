#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"
#include "edit/report.h"
#include "edit/text/line.h"
#include "edit/text/match.h"
#include "edit/text/placement.h"

namespace patchvet::edit {
namespace {

using Kind = HunkLine::Kind;

template <typename Predicate>
bool KeepIfAny(std::vector<Match>& matches, Predicate keep) {
  if (std::ranges::none_of(matches, keep)) return false;
  std::erase_if(matches, [&](const Match& match) { return !keep(match); });
  return true;
}

// Git takes the match nearest to the stated line, and so does its diff here. A tie stays one.
void KeepAsGitWould(std::vector<Match>& matches, size_t stated_index) {
  const auto distance = [&](const Match& match) {
    return std::abs(static_cast<ptrdiff_t>(match.start) - static_cast<ptrdiff_t>(stated_index));
  };
  const ptrdiff_t least = distance(std::ranges::min(matches, {}, distance));
  KeepIfAny(matches, [&](const Match& match) { return distance(match) == least; });
}

void Narrow(OpenFile& file, const Hunk& hunk, const Reading& reading, ptrdiff_t drift,
            std::vector<Match>& matches) {
  const size_t length = CountOldLines(reading);
  const auto reaches_end = [&](const Match& m) { return m.start + length == file.lines.end(); };
  if (hunk.at_end) KeepIfAny(matches, reaches_end);
  if (hunk.well_formed_git) KeepBest(matches);
  if (hunk.stated_index) {
    const auto stated = static_cast<ptrdiff_t>(*hunk.stated_index);
    if (hunk.well_formed_git && matches.front().fit == Fit::kExact) {
      // To git, no context below means the end of the file, and line 1 means its start.
      if (reading.lines.back().kind != Kind::kContext) {
        KeepIfAny(matches, reaches_end);
      } else if (stated > 0) {
        KeepAsGitWould(matches, *hunk.stated_index);
      }
    } else {
      KeepIfAny(matches,
                [&](const Match& m) { return m.start == stated || m.start == stated + drift; });
    }
  }
  KeepBest(matches);
  if (matches.size() > 1 && !hunk.heading.empty()) {
    const std::vector<LineId> headings = FindAnchors(file.lines, {&hunk.heading, 1}, file.budget);
    std::vector<Match> inside = MatchesInside(file.lines, headings, matches, file.budget);
    if (!inside.empty()) matches = std::move(inside);
  }
}

// Where lines go that have no old lines around them.
std::vector<Match> InsertionPoints(const OpenFile& file, const Hunk& hunk,
                                   std::span<const LineId> anchors) {
  const LineId end = file.lines.end();
  if (file.lines.empty()) return {{end}};
  if (hunk.stated_index) {
    if (*hunk.stated_index > end) return {};
    return {{static_cast<LineId>(*hunk.stated_index)}};
  }
  if (hunk.at_end) return {{end}};
  std::vector<Match> points;
  for (const LineId anchor : anchors) points.push_back({anchor + 1});
  return points;
}

std::vector<Match> MatchesOf(OpenFile& file, const Hunk& hunk, const Reading& reading,
                             std::span<const LineId> anchors, ptrdiff_t drift) {
  if (CountOldLines(reading) == 0) return InsertionPoints(file, hunk, anchors);
  if (hunk.stated_index && *hunk.stated_index < file.lines.end() &&
      (drift == 0 || hunk.well_formed_git)) {
    const auto stated = static_cast<LineId>(*hunk.stated_index);
    if (FitAt(file.lines, reading, stated, file.budget) == Fit::kExact) return {{stated}};
  }
  std::vector<Match> matches = FindMatches(file.lines, reading, file.budget);
  if (!anchors.empty()) matches = MatchesUnder(file.lines, anchors, matches, file.budget);
  if (matches.size() > 1) Narrow(file, hunk, reading, drift, matches);
  return matches;
}

Reading WithoutBlankEdges(Reading reading) {
  const auto has_text = [](const HunkLine& line) {
    return line.kind != Kind::kContext || !IsBlank(line.text);
  };
  std::vector<HunkLine>& lines = reading.lines;
  while (!lines.empty() && !has_text(lines.back())) lines.pop_back();
  lines.erase(lines.begin(), std::ranges::find_if(lines, has_text));
  return reading;
}

// For showing a model the lines that it probably meant.
struct NearMiss {
  size_t line = 0;  // Of the first difference, from 1; 0 if nothing in the file is close.
  std::string description;
};

using Texts = std::vector<std::string_view>;

// The pairs of neighbouring bytes in a line, hashed.
using Bigrams = std::bitset<512>;

Bigrams BigramsOf(std::string_view text) {
  Bigrams bigrams;
  unsigned previous = 0;
  for (const unsigned char c : Trim(text)) {
    bigrams.set((previous * 37 + c) % bigrams.size());
    previous = c;
  }
  return bigrams;
}

double Similarity(const Bigrams& a, const Bigrams& b) {
  const size_t either = (a | b).count();
  return either == 0 ? 0 : static_cast<double>((a & b).count()) / static_cast<double>(either);
}

// The index in `file` at which `wanted` lines up best: each equal line votes for one, and each
// line that resembles the longest wanted line casts part of a vote.
std::optional<size_t> BestStart(const Texts& file, const Texts& wanted) {
  constexpr size_t kMostVotesPerLine = 4;
  constexpr double kLeastScore = 0.25;
  std::unordered_map<std::string_view, std::vector<size_t>> offsets;
  size_t longest = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string_view text = Trim(wanted[i]);
    if (text.size() > Trim(wanted[longest]).size()) longest = i;
    if (!text.empty() && offsets[text].size() < kMostVotesPerLine) offsets[text].push_back(i);
  }
  const Bigrams pattern = BigramsOf(wanted[longest]);
  std::vector<double> scores(file.size());
  for (size_t i = 0; i < file.size(); ++i) {
    if (i >= longest) scores[i - longest] += Similarity(pattern, BigramsOf(file[i]));
    const auto found = offsets.find(Trim(file[i]));
    if (found == offsets.end()) continue;
    for (const size_t offset : found->second) scores[i - std::min(i, offset)] += 1;
  }
  const auto best = std::ranges::max_element(scores);
  if (best == scores.end() || *best < kLeastScore) return std::nullopt;
  return best - scores.begin();
}

// A difference in words is a likelier cause than one in white space, which may be tolerated.
size_t FirstDifference(const Texts& file, const Texts& wanted, size_t start) {
  for (const auto normal : {&Trim, &TrimEnd}) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (start + i == file.size() || normal(file[start + i]) != normal(wanted[i])) return i;
    }
  }
  return wanted.size();
}

std::string Excerpt(const Texts& file, size_t begin, size_t end) {
  constexpr size_t kLongestLine = 160;
  std::string excerpt;
  for (size_t i = begin; i < std::min(end, file.size()); ++i) {
    excerpt += fmt::format("\n{:>5} | {}", i + 1, Abbreviate(file[i], kLongestLine));
  }
  return excerpt;
}

// The part of `text` that is most like the old lines of `reading`, with line numbers.
NearMiss FindNearMiss(std::string_view text, const Reading& reading) {
  constexpr size_t kLinesAround = 7;
  const Texts file = Lines(text);
  Texts wanted;
  for (const HunkLine& line : reading.lines) {
    if (line.in_old()) wanted.push_back(line.text);
  }
  if (file.empty() || wanted.empty()) return {.description = "The file is empty."};
  const std::optional<size_t> start = BestStart(file, wanted);
  if (!start) {
    return {.description = fmt::format("Nothing in the file is close to {}. It begins:{}",
                                       Quote(wanted.front()), Excerpt(file, 0, kLinesAround))};
  }

  const size_t offset = FirstDifference(file, wanted, *start);
  const size_t differing = *start + (offset == wanted.size() ? 0 : offset);
  std::string cause;
  if (offset == wanted.size()) {
    cause = "An earlier part of the edit changes these lines, or they are not where it says.";
  } else if (differing == file.size()) {
    cause = fmt::format("The file ends where the edit expects {}.", Quote(wanted[offset]));
  } else {
    cause = fmt::format("The edit expects {} where line {} is {}.", Quote(wanted[offset]),
                        differing + 1, Quote(file[differing]));
  }
  const size_t begin =
      std::max(*start - std::min<size_t>(*start, 1), differing - std::min(differing, kLinesAround));
  const size_t end = std::min(*start + wanted.size(), differing + kLinesAround) + 1;
  return {std::min(differing + 1, file.size()),
          fmt::format("{} The closest lines are:{}", cause, Excerpt(file, begin, end))};
}

bool SeemsApplied(OpenFile& file, Reading reading) {
  bool adds_text = false;
  for (HunkLine& line : reading.lines) {
    if (line.kind == Kind::kContext) continue;
    adds_text |= line.kind == Kind::kAdded && !IsBlank(line.text);
    line.kind = line.kind == Kind::kAdded ? Kind::kRemoved : Kind::kAdded;
  }
  return (adds_text || CountOldLines(reading) > 1) &&
         FindMatches(file.lines, reading, file.budget).size() == 1;
}

void RefuseAsUnmatched(OpenFile& file, const Hunk& hunk, std::string_view name) {
  const Reading& reading = hunk.readings.back();
  if (CountOldLines(reading) == 0) {
    return file.report.Refuse(
        Refusal::kAmbiguous, file.path,
        fmt::format("{} adds lines, but does not say where in the file's {} lines. "
                    "Include a few unchanged lines around them.",
                    name, file.lines.end()));
  }
  if (file.original.empty()) {
    return file.report.Refuse(
        Refusal::kNoMatch, file.path,
        fmt::format("{} expects the line {}, but the file is new or empty. In a diff, start every "
                    "line of a new file with `+`.",
                    name, Quote(std::ranges::find_if(reading.lines, &HunkLine::in_old)->text)));
  }
  const NearMiss miss = FindNearMiss(file.original, reading);
  const bool applied = SeemsApplied(file, reading);
  if ((hunk.may_be_cut_off || hunk.old_lines_due > 0) && !applied) {
    return file.report.Refuse(
        Refusal::kCutOff, file.path,
        fmt::format("The reply seems cut off: it stops inside its last hunk, which "
                    "does not match the file. Send the whole edit again. {}",
                    miss.description),
        miss.line);
  }
  const std::string_view hint =
      applied ? " The file already has its new lines: it is reversed or already applied." : "";
  file.report.Refuse(Refusal::kNoMatch, file.path,
                     fmt::format("{} does not match the file.{} {}", name, hint, miss.description),
                     miss.line);
}

void RefuseMissingAnchor(OpenFile& file, const Hunk& hunk, std::string_view name) {
  const NearMiss miss = FindNearMiss(file.original, {.lines = {{.text = hunk.anchors.back()}}});
  file.report.Refuse(Refusal::kNoMatch, file.path,
                     fmt::format("{} belongs under {}, which is not in the file. {}", name,
                                 Quote(Join(hunk.anchors, " > ")), miss.description),
                     miss.line);
}

}  // namespace

std::optional<Candidates> FindCandidates(OpenFile& file, const Hunk& hunk, std::string_view name,
                                         ptrdiff_t drift) {
  const std::vector<LineId> anchors = FindAnchors(file.lines, hunk.anchors, file.budget);
  const bool lacks_anchor = anchors.empty() && !hunk.anchors.empty();
  Candidates found{.hunk = &hunk};
  for (size_t i = 0; i < hunk.readings.size() && found.matches.empty() && !lacks_anchor; ++i) {
    found.reading = hunk.readings[i];
    found.matches = MatchesOf(file, hunk, found.reading, anchors, drift);
  }
  if (found.matches.empty() && !lacks_anchor && !hunk.may_be_cut_off) {
    found.reading = WithoutBlankEdges(std::move(found.reading));
    found.drops_blank_lines = true;
    if (found.reading.lines.size() < hunk.readings.back().lines.size() &&
        CountOldLines(found.reading) > 0) {
      // The stated line was that of a line which may be gone.
      const Hunk unnumbered{.anchors = hunk.anchors, .heading = hunk.heading};
      found.matches = MatchesOf(file, unnumbered, found.reading, anchors, 0);
    }
  }

  if (file.budget.exhausted()) {
    RefuseAsTooCostly(file.path, file.report);
  } else if (lacks_anchor) {
    RefuseMissingAnchor(file, hunk, name);
  } else if (found.matches.empty()) {
    RefuseAsUnmatched(file, hunk, name);
  } else if (hunk.old_lines_due > 0 &&
             found.matches.front().start + CountOldLines(found.reading) + hunk.old_lines_due <=
                 file.lines.end()) {
    file.report.Refuse(Refusal::kCutOff, file.path,
                       "The reply was cut off: it stops inside its last hunk, short of what the "
                       "`@@` line announces. Send the whole edit again.");
  } else {
    return found;
  }
  return std::nullopt;
}

void RefuseAsAmbiguous(OpenFile& file, const Candidates& candidates, std::string_view name) {
  constexpr size_t kMostShown = 4;
  const LineList& lines = file.lines;
  const std::span<const Match> all = candidates.matches;
  std::vector<std::string> numbers;
  std::string excerpts;
  for (const Match& match : all.first(std::min(all.size(), kMostShown))) {
    numbers.push_back(std::to_string(lines.Number(match.start)));
    if (!excerpts.empty()) excerpts += "\n  ...";
    for (const LineId id : {lines.Previous(match.start), match.start, lines.Next(match.start)}) {
      if (id == lines.end()) continue;
      excerpts += fmt::format("\n{:>5} | {}", lines.Number(id), Abbreviate(lines[id].text, 160));
    }
  }
  file.report.Refuse(Refusal::kAmbiguous, file.path,
                     fmt::format("{} is ambiguous: it matches {} places, at lines {}{}. Include "
                                 "enough lines around the change to single out one:{}",
                                 name, all.size(), Join(numbers, ", "),
                                 all.size() > kMostShown ? " and more" : "", excerpts),
                     lines.Number(all.front().start));
}

void RefuseAsTooCostly(std::string_view path, Report& report) {
  report.Refuse(Refusal::kTooLarge, path,
                "The edit is past the limit on searching: too many of its parts must be looked "
                "for among lines that repeat. Send one diff with true line numbers, or the whole "
                "file.");
}

}  // namespace patchvet::edit
