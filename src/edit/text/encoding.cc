#include "edit/text/encoding.h"

#include <algorithm>

#include "base/text.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

const char* IconvName(Encoding encoding) {
  if (encoding == Encoding::kWindows1252) return "CP1252";
  return encoding == Encoding::kUtf16BigEndian ? "UTF-16BE" : "UTF-16LE";
}

Encoding IfLossless(std::string_view bytes, Encoding encoding) {
  return Encode(Decode(bytes, encoding), encoding) == bytes ? encoding : Encoding::kBytes;
}

std::string Replaced(std::string_view text, char from, char to) {
  std::string replaced(text);
  std::ranges::replace(replaced, from, to);
  return replaced;
}

}  // namespace

Encoding DetectEncoding(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) return Encoding::kUtf8WithMark;
  if (bytes.starts_with("\xFF\xFE")) return IfLossless(bytes, Encoding::kUtf16LittleEndian);
  if (bytes.starts_with("\xFE\xFF")) return IfLossless(bytes, Encoding::kUtf16BigEndian);
  if (!Contains(bytes, "\n") && Contains(bytes, "\r")) return Encoding::kReturnsOnly;
  if (IsValidUtf8(bytes)) return Encoding::kBytes;
  // With any character of several bytes, it is rather UTF-8 with a few stray bytes.
  const bool single_bytes = CountCodePoints(ToValidUtf8(bytes)) == bytes.size();
  return single_bytes ? IfLossless(bytes, Encoding::kWindows1252) : Encoding::kBytes;
}

std::string Decode(std::string_view bytes, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(bytes);
  if (encoding == Encoding::kWindows1252) return Recode(bytes, IconvName(encoding), "UTF-8");
  if (encoding == Encoding::kReturnsOnly) return Replaced(bytes, '\r', '\n');
  return DecodeSavedText(bytes);
}

std::optional<std::string> Encode(std::string_view text, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(text);
  if (encoding == Encoding::kReturnsOnly) return Replaced(text, '\n', '\r');
  ConsumePrefix(text, kByteOrderMark);
  std::string marked =
      std::string(encoding == Encoding::kWindows1252 ? "" : kByteOrderMark).append(text);
  if (encoding == Encoding::kUtf8WithMark) return marked;
  std::string bytes = Recode(marked, "UTF-8", IconvName(encoding));
  if (Recode(bytes, IconvName(encoding), "UTF-8") != marked) return std::nullopt;
  return bytes;
}

std::string_view EncodingName(Encoding encoding) {
  if (encoding == Encoding::kBytes) return "UTF-8";
  if (encoding == Encoding::kUtf8WithMark) return "UTF-8 with a byte-order mark";
  if (encoding == Encoding::kWindows1252) return "Latin-1 (Windows-1252)";
  if (encoding == Encoding::kReturnsOnly) return "text with carriage returns as line ends";
  return "UTF-16";
}

}  // namespace patchvet::edit
