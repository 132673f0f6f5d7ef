#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// Keeps empty parts. The parts point into `text`.
std::vector<std::string_view> Split(std::string_view text, char separator);

// What is before the first `separator`, and what is after it, if there is one.
std::pair<std::string_view, std::string_view> SplitOnce(std::string_view text,
                                                        std::string_view separator);

// The lines of `text`, without "\n" or "\r\n". A final line end starts no further line.
std::vector<std::string_view> Lines(std::string_view text);

template <typename Range>
std::string Join(const Range& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);
std::string AsciiLower(std::string_view text);

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// If `text` starts with `prefix`, drops that and returns true.
inline bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool IsValidUtf8(std::string_view bytes);

// Each byte that is no part of a valid character becomes U+FFFD. Every string that goes into a
// message must pass through here or be known as valid: protobuf drops the rest silently.
std::string ToValidUtf8(std::string_view bytes);

size_t CountCodePoints(std::string_view utf8);
// Of ToValidUtf8(bytes), and back.
std::u32string ToCodePoints(std::string_view bytes);
std::string FromCodePoints(std::u32string_view code_points);

// Between two of iconv's encodings. What cannot be converted is left out.
std::string Recode(std::string_view bytes, const char* from, const std::string& to);

// At most about `limit` bytes of valid UTF-8: the start and the end, with " ... " between.
std::string Abbreviate(std::string_view text, size_t limit);

// A text file as editors and shells save it: drops a UTF-8 byte-order mark, and turns UTF-16
// that has one into UTF-8. Any other bytes come back unchanged.
std::string DecodeSavedText(std::string_view bytes);

// The candidate nearest to a misspelt `word`; empty if none is near.
std::string_view ClosestWord(std::string_view word,
                             const std::vector<std::string_view>& candidates);

}  // namespace patchvet
