// The groups of a regular expression as values, for reading what tools print. They point into the
// text, and a group that took no part is empty.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

#include "base/numbers.h"

namespace patchvet {

template <size_t kGroups>
using Captures = std::array<std::string_view, kGroups>;

// The first match in `text`, which is moved past it.
template <size_t kGroups>
std::optional<Captures<kGroups>> ConsumeMatch(std::string_view& text, const RE2& pattern,
                                              RE2::Anchor anchor = RE2::UNANCHORED) {
  std::array<re2::StringPiece, kGroups + 1> found;
  if (!pattern.Match(text, 0, text.size(), anchor, found.data(), kGroups + 1)) return std::nullopt;
  Captures<kGroups> groups;
  for (size_t i = 0; i < kGroups; ++i) groups[i] = {found[i + 1].data(), found[i + 1].size()};
  text.remove_prefix(static_cast<size_t>(found[0].end() - text.data()));
  return groups;
}

template <size_t kGroups>
std::optional<Captures<kGroups>> FirstMatch(std::string_view text, const RE2& pattern) {
  return ConsumeMatch<kGroups>(text, pattern);
}

template <size_t kGroups>
std::optional<Captures<kGroups>> WholeMatch(std::string_view text, const RE2& pattern) {
  return ConsumeMatch<kGroups>(text, pattern, RE2::ANCHOR_BOTH);
}

// `pattern` must not match the empty text.
template <size_t kGroups>
std::vector<Captures<kGroups>> AllMatches(std::string_view text, const RE2& pattern) {
  std::vector<Captures<kGroups>> matches;
  while (const auto match = ConsumeMatch<kGroups>(text, pattern)) matches.push_back(*match);
  return matches;
}

inline std::string ReplaceMatches(std::string_view text, const RE2& pattern, const char* with) {
  std::string replaced(text);
  RE2::GlobalReplace(&replaced, pattern, with);
  return replaced;
}

// Of a line or a column. 0 if there is none.
inline uint32_t NumberIn(std::string_view group) {
  return static_cast<uint32_t>(ParseNumber(group).value_or(0));
}

}  // namespace patchvet
