// Markdown's code fences.
#pragma once

#include <optional>
#include <string_view>

namespace patchvet::edit {

struct Fence {
  std::string_view indent;
  std::string_view marks;  // Three or more backquotes or tildes.
  std::string_view info;   // What follows them, such as "python".

  static std::optional<Fence> Parse(std::string_view line);

  // Whether `other` has enough of the same marks to end this fence.
  bool IsRivalledBy(const Fence& other) const { return other.marks.starts_with(marks); }
  bool IsClosedBy(const Fence& other) const { return IsRivalledBy(other) && other.info.empty(); }
};

}  // namespace patchvet::edit
