#include "syntax/source_text.h"

#include <algorithm>

namespace patchvet::syntax {
namespace {

constexpr size_t kStride = 256;

size_t CountStarts(std::string_view bytes) {
  return std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

SourceText::SourceText(std::string_view text) : text_(text) {
  line_starts_.push_back(text.size() - WithoutByteOrderMark(text).size());
  for (size_t end = text.find('\n'); end != std::string_view::npos && end + 1 < text.size();
       end = text.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
  for (size_t at = 0, count = 0; at <= text.size(); at += kStride) {
    code_points_.push_back(count);
    count += CountStarts(text.substr(at, kStride));
  }
}

size_t SourceText::CodePointsBefore(size_t offset) const {
  const size_t rest = offset % kStride;
  return code_points_[offset / kStride] + CountStarts(text_.substr(offset - rest, rest));
}

uint32_t SourceText::LineOf(size_t offset) const {
  const auto next = std::ranges::upper_bound(line_starts_, offset);
  return std::max<uint32_t>(1, static_cast<uint32_t>(next - line_starts_.begin()));
}

Position SourceText::PositionOf(size_t offset) const {
  const uint32_t line = LineOf(offset);
  const size_t start = line_starts_[line - 1];
  const size_t end = std::clamp(offset, start, start + Line(line).size());
  return {line, static_cast<uint32_t>(CodePointsBefore(end) - CodePointsBefore(start)) + 1};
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
