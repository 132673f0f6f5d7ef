#include "edit/text/anchor.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::edit {
namespace {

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

}  // namespace patchvet::edit
