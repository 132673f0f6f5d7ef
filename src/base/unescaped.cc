#include "base/unescaped.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

namespace patchvet {
namespace {

// Of the escape that starts `text`, or 0.
size_t SizeOfEscape(std::string_view text) {
  const size_t size = text.starts_with('%')     ? 3
                      : text.starts_with("\\x") ? 4
                      : text.starts_with("\\u") ? 6
                                                : 0;
  if (size == 0 || size > text.size()) return 0;
  const std::string_view digits = text.substr(0, size).substr(text.starts_with('%') ? 1 : 2);
  return std::ranges::all_of(digits, absl::ascii_isxdigit) ? size : 0;
}

}  // namespace

bool MayBeEscaped(std::string_view value) {
  return std::ranges::any_of(
      value, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '_' && c != '.'; });
}

Unescaped::Unescaped(std::string_view original) : original_(original) {
  size_t start = 0;
  for (size_t at = 0; at < original.size();) {
    const size_t size = SizeOfEscape(original.substr(at));
    std::string escape(original.substr(at, size));
    if (escape.starts_with('%')) escape.replace(0, 1, "\\x");
    std::string bytes;
    if (size != 0 && absl::CUnescape(escape, &bytes)) {
      at += size;
    } else {
      bytes = original[at++];
    }
    if (bytes == "\\") continue;
    for (const char byte : bytes) Append(byte, start);
    start = at;
  }
  starts_.push_back(start);
}

void Unescaped::Append(char byte, size_t start) {
  text_ += byte == '+' ? ' ' : byte;
  starts_.push_back(start);
}

std::string Unescaped::FormOf(std::string_view value) {
  std::string form(value);
  std::erase(form, '\\');
  std::ranges::replace(form, '+', ' ');
  return form;
}

std::string_view Unescaped::Original(std::string_view part) const {
  const auto first = static_cast<size_t>(part.data() - text_.data());
  return original_.substr(starts_[first], starts_[first + part.size()] - starts_[first]);
}

}  // namespace patchvet
