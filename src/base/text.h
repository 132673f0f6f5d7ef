#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// Keeps empty parts. The parts point into `text`.
std::vector<std::string_view> Split(std::string_view text, char separator);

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

bool IsValidUtf8(std::string_view bytes);

// Each byte that is no part of a valid character becomes U+FFFD. Every string that goes into a
// message must pass through here or be known as valid: protobuf drops the rest silently.
std::string ToValidUtf8(std::string_view bytes);

size_t CountCodePoints(std::string_view utf8);

// At most about `limit` bytes of valid UTF-8: the start and the end, with " ... " between.
std::string Abbreviate(std::string_view text, size_t limit);

// A text file as editors and shells save it: drops a UTF-8 byte-order mark, and turns UTF-16
// that has one into UTF-8. Any other bytes come back unchanged.
std::string DecodeSavedText(std::string_view bytes);

// The candidate nearest to a misspelt `word`; empty if none is near.
std::string_view ClosestWord(std::string_view word,
                             const std::vector<std::string_view>& candidates);

}  // namespace patchvet
