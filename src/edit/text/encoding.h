// Edits are written in UTF-8 with newlines. Files may be stored in other ways, and stay so.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace patchvet::edit {

enum class Encoding {
  kBytes,  // UTF-8, or anything else that the edit can be applied to as it is.
  kUtf8WithMark,
  kUtf16LittleEndian,
  kUtf16BigEndian,
  kWindows1252,  // Latin-1 too, whose printable characters it includes.
  kReturnsOnly,  // Lines end in a bare carriage return.
};

// Decoding and then encoding in the result gives `bytes` back.
Encoding DetectEncoding(std::string_view bytes);

std::string Decode(std::string_view bytes, Encoding encoding);

// Empty if the encoding lacks a character of `text`.
std::optional<std::string> Encode(std::string_view text, Encoding encoding);

std::string_view EncodingName(Encoding encoding);

}  // namespace patchvet::edit
