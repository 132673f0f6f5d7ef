#include "edit/text/line.h"

#include <algorithm>

namespace patchvet::edit {

std::vector<Line> SplitLines(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const size_t newline = text.find('\n');
    if (newline == std::string_view::npos) {
      lines.push_back({text, text.substr(text.size())});
      break;
    }
    size_t length = newline;
    while (length > 0 && text[length - 1] == '\r') --length;
    lines.push_back({text.substr(0, length), text.substr(length, newline + 1 - length)});
    text.remove_prefix(newline + 1);
  }
  return lines;
}

size_t CountNewlines(std::string_view text) {
  return static_cast<size_t>(std::ranges::count(text, '\n'));
}

std::string_view IndentOf(std::string_view text) {
  return text.substr(0, text.find_first_not_of(" \t"));
}

std::string_view TrimEnd(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n\f\v") + 1);
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

}  // namespace patchvet::edit
