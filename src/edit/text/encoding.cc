#include "edit/text/encoding.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

// The characters of bytes 0x80 to 0x9F. All other bytes are their own code point.
constexpr std::u16string_view kWindowsExtras =
    u"\u20AC\x81\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152\x8D\u017D\x8F"
    u"\x90\u2018\u2019\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153\x9D\u017E\u0178";

bool IsWindowsExtra(char32_t code) { return code >= 0x80 && code < 0x80 + kWindowsExtras.size(); }

// Takes one character from the front of valid UTF-8.
char32_t TakeCharacter(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  char32_t code = length == 1 ? lead : lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) code = code << 6 | (static_cast<uint8_t>(text[i]) & 0x3F);
  text.remove_prefix(length);
  return code;
}

void AppendUtf16Unit(char32_t unit, bool big_endian, std::string& bytes) {
  bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
  bytes += static_cast<char>(big_endian ? unit : unit >> 8);
}

std::string ToUtf16(std::string_view text, bool big_endian) {
  std::string bytes;
  AppendUtf16Unit(0xFEFF, big_endian, bytes);
  while (!text.empty()) {
    const char32_t code = TakeCharacter(text);
    if (code > 0xFFFF) AppendUtf16Unit(0xD800 | (code - 0x10000) >> 10, big_endian, bytes);
    AppendUtf16Unit(code > 0xFFFF ? 0xDC00 | (code & 0x3FF) : code, big_endian, bytes);
  }
  return bytes;
}

std::optional<std::string> ToWindows1252(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char32_t code = TakeCharacter(text);
    if (code <= 0xFF && !IsWindowsExtra(code)) {
      bytes += static_cast<char>(code);
      continue;
    }
    const auto extra = std::ranges::find(kWindowsExtras, code);
    if (extra == kWindowsExtras.end()) return std::nullopt;
    bytes += static_cast<char>(0x80 + (extra - kWindowsExtras.begin()));
  }
  return bytes;
}

std::string FromWindows1252(std::string_view bytes) {
  std::string utf16;
  AppendUtf16Unit(0xFEFF, true, utf16);
  for (const uint8_t byte : bytes) {
    AppendUtf16Unit(IsWindowsExtra(byte) ? kWindowsExtras[byte - 0x80] : byte, true, utf16);
  }
  return DecodeSavedText(utf16);
}

std::string Replaced(std::string_view text, char from, char to) {
  std::string replaced(text);
  std::ranges::replace(replaced, from, to);
  return replaced;
}

}  // namespace

Encoding DetectEncoding(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) return Encoding::kUtf8WithMark;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    const Encoding utf16 =
        bytes.starts_with('\xFF') ? Encoding::kUtf16LittleEndian : Encoding::kUtf16BigEndian;
    return Encode(Decode(bytes, utf16), utf16) == bytes ? utf16 : Encoding::kBytes;
  }
  if (!Contains(bytes, "\n") && Contains(bytes, "\r")) return Encoding::kReturnsOnly;
  if (IsValidUtf8(bytes)) return Encoding::kBytes;
  // With any character of several bytes, it is rather UTF-8 with a few stray bytes.
  const bool single_bytes = CountCodePoints(ToValidUtf8(bytes)) == bytes.size();
  return single_bytes ? Encoding::kWindows1252 : Encoding::kBytes;
}

std::string Decode(std::string_view bytes, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(bytes);
  if (encoding == Encoding::kWindows1252) return FromWindows1252(bytes);
  if (encoding == Encoding::kReturnsOnly) return Replaced(bytes, '\r', '\n');
  return DecodeSavedText(bytes);
}

std::optional<std::string> Encode(std::string_view text, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(text);
  if (encoding == Encoding::kReturnsOnly) return Replaced(text, '\n', '\r');
  Consume(text, kByteOrderMark);
  if (encoding == Encoding::kUtf8WithMark) return std::string(kByteOrderMark).append(text);
  if (!IsValidUtf8(text)) return std::nullopt;
  if (encoding == Encoding::kWindows1252) return ToWindows1252(text);
  return ToUtf16(text, encoding == Encoding::kUtf16BigEndian);
}

std::string_view EncodingName(Encoding encoding) {
  if (encoding == Encoding::kBytes) return "UTF-8";
  if (encoding == Encoding::kUtf8WithMark) return "UTF-8 with a byte-order mark";
  if (encoding == Encoding::kWindows1252) return "Latin-1 (Windows-1252)";
  if (encoding == Encoding::kReturnsOnly) return "text with carriage returns as line ends";
  return "UTF-16";
}

}  // namespace patchvet::edit
