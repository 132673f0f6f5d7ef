#include "edit/tree/suggestions.h"

#include <algorithm>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/report.h"
#include "edit/text/match.h"

namespace patchvet::edit {
namespace {

std::string QuoteFrom(std::string_view start, std::string_view path) {
  return Quote(IsWithin(path, start) ? RelativePath(path, start) : std::string(path));
}

std::span<const Hunk> HunksOf(const Operation::Content& content) {
  if (const auto* diff = std::get_if<Diff>(&content)) return diff->hunks;
  if (const auto* blocks = std::get_if<Blocks>(&content)) return blocks->hunks;
  return {};
}

}  // namespace

std::string SuggestByName(const FileTree& base, std::string_view path, std::string_view start) {
  constexpr size_t kMostSuggestions = 3;
  std::vector<std::string> found;
  std::vector<std::string_view> neighbours;
  for (const std::string& real : base.Paths()) {
    if (BaseName(real) == BaseName(path) && found.size() < kMostSuggestions) {
      found.push_back(QuoteFrom(start, real));
    }
    if (Parent(real) == Parent(path)) neighbours.push_back(BaseName(real));
  }
  if (const std::string_view name = ClosestWord(BaseName(path), neighbours); !name.empty()) {
    found.push_back(QuoteFrom(start, JoinPath(Parent(path), name)));
  }
  return found.empty() ? "" : fmt::format(" Did you mean {}?", Join(found, " or "));
}

std::string SuggestByContent(const FileTree& base, std::string_view path, std::string_view start,
                             const Operation::Content& content) {
  constexpr size_t kMostBytesRead = 2 << 20;
  constexpr size_t kCostOfOpening = 4 << 10;
  const std::span<const Hunk> hunks = HunksOf(content);
  if (hunks.empty()) return "";
  size_t bytes_read = 0;
  SearchBudget budget;
  for (const std::string& other : PathsBelow(base.Paths(), Parent(path))) {
    if (other == path || Parent(other) != Parent(path) || Extension(other) != Extension(path)) {
      continue;
    }
    const absl::StatusOr<File> file = base.Read(other);
    if (!file.ok()) continue;
    bytes_read += kCostOfOpening + file->content.size();
    if (bytes_read > kMostBytesRead) break;
    LineList lines(file->content);
    const auto fits = [&](const Hunk& hunk) {
      return !FindMatches(lines, hunk.readings.back(), budget).empty();
    };
    if (std::ranges::all_of(hunks, fits)) {
      return fmt::format("\nThe lines are in {}. Did you mean that file?", QuoteFrom(start, other));
    }
  }
  return "";
}

}  // namespace patchvet::edit
