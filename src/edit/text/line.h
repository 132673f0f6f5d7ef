// Lines with their ends, so that text can be put together again byte for byte.
#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace patchvet::edit {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Line {
  std::string_view text;
  std::string_view ending;  // Any carriage returns and the newline. Empty on an unfinished line.
};

std::vector<Line> SplitLines(std::string_view text);
size_t CountNewlines(std::string_view text);

// The spaces and tabs that `text` starts with.
std::string_view IndentOf(std::string_view text);
std::string_view TrimEnd(std::string_view text);
inline bool IsBlank(std::string_view text) { return TrimEnd(text).empty(); }

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool IsWordCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_'; }
bool IsAscii(std::string_view text);

}  // namespace patchvet::edit
