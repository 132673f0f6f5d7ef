#include "edit/text/match.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

constexpr size_t kBytesPerStep = 32;
constexpr size_t kStepsPerMatch = 8;  // Matches are stored, so they also cost memory.

std::optional<Fit> LineFit(const HunkLine& line, std::string_view real) {
  if (line.text == real) return Fit::kExact;
  const std::string_view written = TrimEnd(line.text);
  real = TrimEnd(real);
  if (written == real) return Fit::kTrailingSpace;
  // Without its own prefix, a context line gives up one space of its indentation as one.
  if (line.kind == HunkLine::Kind::kContext && real.starts_with(' ') && real.substr(1) == written) {
    return Fit::kLostPrefix;
  }
  if (Trim(written) == Trim(real)) return Fit::kIndentation;
  return std::nullopt;
}

// Whole lines if there are any; else lines that hold the text as whole words, as in "def area".
std::vector<Match> LinesNamed(LineList& file, std::string_view anchor, SearchBudget& budget) {
  anchor = Trim(anchor);
  std::vector<Match> lines;
  for (const LineId id : file.Lookalikes(anchor)) lines.push_back({id});
  if (!budget.Spend(lines.size()) || !lines.empty()) return lines;
  for (LineId id = 0; id != file.end(); ++id) {
    const std::string_view text = file[id].text;
    if (!budget.Spend(1 + text.size() * (1 + anchor.size() / 64) / 32)) break;
    const size_t at = text.find(anchor);
    if (at == std::string_view::npos) continue;
    const auto splits_word = [&](size_t edge) {
      return edge > 0 && edge < text.size() && IsWordCharacter(text[edge - 1]) &&
             IsWordCharacter(text[edge]);
    };
    if (!splits_word(at) && !splits_word(at + anchor.size())) lines.push_back({id});
  }
  return lines;
}

LineId EndOfBlock(const LineList& file, LineId opener, SearchBudget& budget) {
  const size_t depth = IndentOf(file[opener].text).size();
  LineId id = opener + 1;
  for (; id != file.end() && budget.Spend(1 + file[id].text.size() / 32); ++id) {
    const std::string_view text = Trim(file[id].text);
    const bool continues_opener = text.starts_with('{') || text.starts_with(')');
    if (!text.empty() && !continues_opener && IndentOf(file[id].text).size() <= depth) break;
  }
  return id;
}

}  // namespace

size_t CountOldLines(const Reading& reading) {
  return static_cast<size_t>(std::ranges::count_if(reading.lines, &HunkLine::in_old));
}

std::optional<Fit> FitAt(const LineList& file, const Reading& reading, LineId start,
                         SearchBudget& budget) {
  Fit worst = Fit::kExact;
  LineId id = start;
  size_t bytes = 0;
  for (const HunkLine& line : reading.lines) {
    const size_t size = line.text.size() + (line.in_old() ? file[id].text.size() : 0);
    bytes += size + kBytesPerStep;
    if (!budget.Spend(1 + size / kBytesPerStep)) return std::nullopt;
    if (!line.in_old()) continue;
    const std::optional<Fit> fit = id == file.end() ? std::nullopt : LineFit(line, file[id].text);
    if (!fit) return std::nullopt;
    worst = std::max(worst, *fit);
    id = file.Next(id);
  }
  if (!reading.not_followed_by.empty() && TrimEnd(file[id].text) == reading.not_followed_by) {
    return std::nullopt;
  }
  if (worst == Fit::kIndentation) {
    constexpr size_t kRulesTried = 8;
    if (!budget.Spend(kRulesTried * bytes / kBytesPerStep)) return std::nullopt;
    if (!ReindentAt(file, reading, start)) return std::nullopt;
  }
  return worst;
}

std::vector<Match> FindMatches(LineList& file, const Reading& reading, SearchBudget& budget) {
  // Only the places of the rarest line need to be tried.
  const std::vector<LineId>* rarest = nullptr;
  size_t lines_above_rarest = 0;
  size_t lines_above = 0;
  for (const HunkLine& line : reading.lines) {
    if (!line.in_old()) continue;
    const std::vector<LineId>& lookalikes = file.Lookalikes(line.text);
    if (rarest == nullptr || lookalikes.size() < rarest->size()) {
      rarest = &lookalikes;
      lines_above_rarest = lines_above;
    }
    ++lines_above;
  }
  std::vector<Match> matches;
  if (rarest == nullptr) return matches;
  for (LineId start : *rarest) {
    if (!budget.Spend(1 + lines_above_rarest)) break;
    if (file.IsRemoved(start)) continue;
    for (size_t i = 0; i < lines_above_rarest && start != file.end(); ++i) {
      start = file.Previous(start);
    }
    if (const std::optional<Fit> fit = FitAt(file, reading, start, budget)) {
      matches.push_back({start, *fit});
      budget.Spend(kStepsPerMatch);
    }
  }
  return matches;
}

void KeepBest(std::vector<Match>& matches) {
  if (matches.empty()) return;
  const Fit best = std::ranges::min(matches, {}, &Match::fit).fit;
  std::erase_if(matches, [best](const Match& match) { return match.fit != best; });
}

std::optional<Reindent> ReindentAt(const LineList& file, const Reading& reading, LineId start) {
  std::vector<IndentPair> pairs;
  LineId id = start;
  for (const HunkLine& line : reading.lines) {
    if (!line.in_old()) continue;
    if (!IsBlank(line.text)) pairs.push_back({IndentOf(line.text), IndentOf(file[id].text)});
    id = file.Next(id);
  }
  const std::optional<Reindent> rule = Reindent::Explaining(pairs);
  const auto can_follow = [&](const HunkLine& line) {
    return line.in_old() || IsBlank(line.text) || rule->Apply(line.text).has_value();
  };
  return rule && std::ranges::all_of(reading.lines, can_follow) ? rule : std::nullopt;
}

std::vector<LineId> FindAnchors(LineList& file, std::span<const std::string_view> anchors,
                                SearchBudget& budget) {
  std::vector<LineId> found;
  for (const std::string_view anchor : anchors) {
    std::vector<Match> lines = LinesNamed(file, anchor, budget);
    if (!found.empty()) lines = MatchesUnder(file, found, lines, budget);
    found.clear();
    for (const Match& line : lines) found.push_back(line.start);
    if (found.empty()) break;
  }
  return found;
}

std::vector<Match> MatchesInside(const LineList& file, std::span<const LineId> anchors,
                                 std::span<const Match> matches, SearchBudget& budget) {
  std::vector<Match> inside;
  auto match = matches.begin();
  for (const LineId anchor : anchors) {
    const LineId end = EndOfBlock(file, anchor, budget);
    for (; match != matches.end() && match->start < end; ++match) {
      if (match->start >= anchor) inside.push_back(*match);
    }
  }
  return inside;
}

std::vector<Match> MatchesUnder(const LineList& file, std::span<const LineId> anchors,
                                std::span<const Match> matches, SearchBudget& budget) {
  std::vector<Match> under = MatchesInside(file, anchors, matches, budget);
  if (!under.empty()) return under;
  for (const LineId anchor : anchors) {
    const auto next = std::ranges::lower_bound(matches, anchor, {}, &Match::start);
    if (next != matches.end() && (under.empty() || under.back().start != next->start)) {
      under.push_back(*next);
    }
  }
  return under;
}

std::optional<Reindent> Reindent::Explaining(std::span<const IndentPair> pairs) {
  if (pairs.empty()) return std::nullopt;
  std::vector<Reindent> rules;
  const auto [in_edit, in_file] = pairs.front();
  if (in_file.ends_with(in_edit)) {
    rules.emplace_back().added_ = in_file.substr(0, in_file.size() - in_edit.size());
  } else if (in_edit.ends_with(in_file)) {
    rules.emplace_back().dropped_ = in_edit.substr(0, in_edit.size() - in_file.size());
  }
  for (const std::string_view spaces : {"    ", "  ", "        "}) {
    for (const IndentPair level : {IndentPair{spaces, "\t"}, IndentPair{"\t", spaces}}) {
      Reindent& rule = rules.emplace_back();
      rule.level_in_edit_ = level.in_edit;
      rule.level_in_file_ = level.in_file;
    }
  }
  for (const Reindent& rule : rules) {
    const auto holds = [&](const IndentPair& pair) {
      return rule.Apply(pair.in_edit) == pair.in_file;
    };
    if (std::ranges::all_of(pairs, holds)) return rule;
  }
  return std::nullopt;
}

std::optional<std::string> Reindent::Apply(std::string_view line) const {
  if (!ConsumePrefix(line, dropped_)) return std::nullopt;
  std::string result(added_);
  while (!level_in_edit_.empty() && ConsumePrefix(line, level_in_edit_)) result += level_in_file_;
  return result.append(line);
}

}  // namespace patchvet::edit
