#include "syntax/source_text.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::syntax {

SourceText::SourceText(std::string_view text) : text_(text) {
  line_starts_.push_back(text.size() - WithoutByteOrderMark(text).size());
  for (size_t end = text.find('\n'); end != std::string_view::npos && end + 1 < text.size();
       end = text.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
}

uint32_t SourceText::LineOf(size_t offset) const {
  const auto next = std::ranges::upper_bound(line_starts_, offset);
  return std::max<uint32_t>(1, static_cast<uint32_t>(next - line_starts_.begin()));
}

Position SourceText::PositionOf(size_t offset) const {
  const uint32_t line = LineOf(offset);
  const size_t start = line_starts_[line - 1];
  const std::string_view before = Line(line).substr(0, std::max(offset, start) - start);
  return {line, static_cast<uint32_t>(CountCodePoints(ToValidUtf8(before))) + 1};
}

std::string_view SourceText::Line(uint32_t line) const {
  if (line == 0 || line > line_count()) return {};
  const size_t end = line < line_count() ? line_starts_[line] : text_.size();
  std::string_view text = text_.substr(0, end).substr(line_starts_[line - 1]);
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

}  // namespace patchvet::syntax
