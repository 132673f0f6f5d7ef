#include "base/text.h"

#include <iconv.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include <absl/strings/ascii.h>

namespace patchvet {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

bool IsContinuation(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

size_t ValidPrefixLength(std::string_view bytes) {
  return utf8::find_invalid(bytes.begin(), bytes.end()) - bytes.begin();
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::pair<std::string_view, std::string_view> SplitOnce(std::string_view text,
                                                        std::string_view separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == text.npos ? "" : text.substr(at + separator.size())};
}

std::vector<std::string_view> Lines(std::string_view text) {
  std::vector<std::string_view> lines = Split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

std::string AsciiLower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

bool IsValidUtf8(std::string_view bytes) { return ValidPrefixLength(bytes) == bytes.size(); }

std::string ToValidUtf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (true) {
    const size_t valid = ValidPrefixLength(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += kReplacement;
    bytes.remove_prefix(valid + 1);
  }
}

size_t CountCodePoints(std::string_view utf8) {
  return utf8.size() - static_cast<size_t>(std::ranges::count_if(utf8, IsContinuation));
}

std::u32string ToCodePoints(std::string_view bytes) { return utf8::utf8to32(ToValidUtf8(bytes)); }

std::string FromCodePoints(std::u32string_view code_points) {
  std::string text;
  utf8::unchecked::utf32to8(code_points.begin(), code_points.end(), std::back_inserter(text));
  return ToValidUtf8(text);
}

std::string Recode(std::string_view bytes, const char* from, const std::string& to) {
  iconv_t converter = iconv_open((to + "//IGNORE").c_str(), from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return "";
  std::string text;
  char* in = const_cast<char*>(std::to_address(bytes.begin()));
  // One call stops at a full buffer, and may stop after leaving something out.
  for (size_t left = bytes.size(), before = left + 1; left > 0 && left < before;) {
    std::array<char, 32 << 10> buffer;
    char* out = buffer.data();
    size_t room = buffer.size();
    before = left;
    iconv(converter, &in, &left, &out, &room);
    text.append(buffer.data(), out);
  }
  iconv_close(converter);
  return text;
}

std::string Abbreviate(std::string_view text, size_t limit) {
  if (text.size() <= limit) return ToValidUtf8(text);
  size_t head = limit * 2 / 3;
  size_t tail = text.size() - limit / 3;
  while (head > 0 && IsContinuation(text[head])) --head;
  while (tail < text.size() && IsContinuation(text[tail])) ++tail;
  return ToValidUtf8(text.substr(0, head)) + " ... " + ToValidUtf8(text.substr(tail));
}

std::string DecodeSavedText(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  if (bytes.starts_with("\xFF\xFE")) return Recode(bytes.substr(2), "UTF-16LE", "UTF-8");
  if (bytes.starts_with("\xFE\xFF")) return Recode(bytes.substr(2), "UTF-16BE", "UTF-8");
  return std::string(bytes);
}

std::string_view ClosestWord(std::string_view word,
                             const std::vector<std::string_view>& candidates) {
  constexpr size_t kLongestWord = 512;
  if (word.size() > kLongestWord) return "";
  std::string_view closest;
  size_t to_beat = std::max<size_t>(2, word.size() / 4) + 1;
  for (const std::string_view candidate : candidates) {
    const auto [shorter, longer] = std::minmax({word.size(), candidate.size()});
    if (longer - shorter >= to_beat) continue;
    if (const size_t distance = EditDistance(word, candidate); distance < to_beat) {
      to_beat = distance;
      closest = candidate;
    }
  }
  return closest;
}

}  // namespace patchvet
