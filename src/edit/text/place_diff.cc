#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "edit/text/placement.h"

namespace patchvet::edit {
namespace {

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
    if (line.kind != HunkLine::Kind::kContext) span = {span ? span->begin : above, old_lines};
  }
  return span.value_or(Span{});
}

bool ChangesNothing(const Candidates& candidates) {
  return std::ranges::all_of(candidates.reading.lines, [](const HunkLine& line) {
    return line.kind == HunkLine::Kind::kContext;
  });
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

}  // namespace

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

}  // namespace patchvet::edit
