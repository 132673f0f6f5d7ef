#include "edit/text/match.h"

#include <algorithm>

#include "base/text.h"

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

}  // namespace patchvet::edit
