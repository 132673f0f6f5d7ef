
#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"
#include "edit/report.h"
#include "edit/text/line.h"
#include "edit/text/placement.h"

namespace patchvet::edit {
namespace {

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

}  // namespace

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

}  // namespace patchvet::edit
