#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace patchvet::syntax {

// Both from 1. Columns count code points.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;

  bool operator==(const Position&) const = default;
};

// Turns byte offsets into lines and columns. The text must outlive it.
class SourceText {
 public:
  explicit SourceText(std::string_view text);

  Position PositionOf(size_t offset) const;
  uint32_t LineOf(size_t offset) const;

  // Without its line end. Empty if there is no such line.
  std::string_view Line(uint32_t line) const;
  // Where a line starts. The text's size if there is no such line.
  size_t OffsetOf(uint32_t line) const {
    return line >= 1 && line <= line_count() ? line_starts_[line - 1] : text_.size();
  }
  uint32_t line_count() const { return static_cast<uint32_t>(line_starts_.size()); }

 private:
  size_t CodePointsBefore(size_t offset) const;

  std::string_view text_;
  std::vector<size_t> line_starts_;
  // Running counts at fixed steps: minified code has many findings on one very long line.
  std::vector<size_t> code_points_;
};

std::string_view WithoutByteOrderMark(std::string_view text);

// Offsets in a text.
struct Span {
  size_t start = 0;
  size_t end = 0;
};

// What is left of `text` without the start and the end that it shares with `other`.
inline Span DifferingSpan(std::string_view text, std::string_view other) {
  const size_t head = std::ranges::mismatch(text, other).in1 - text.begin();
  const auto tail = std::mismatch(text.rbegin(), text.rend() - static_cast<ptrdiff_t>(head),
                                  other.rbegin(), other.rend() - static_cast<ptrdiff_t>(head));
  return {head, static_cast<size_t>(text.rend() - tail.first)};
}

}  // namespace patchvet::syntax
