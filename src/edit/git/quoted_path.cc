#include "edit/git/quoted_path.h"

#include <fmt/core.h>

namespace patchvet::edit {
namespace {

constexpr std::string_view kEscaped = "\a\b\t\n\v\f\r\"\\";
constexpr std::string_view kEscapeLetters = "abtnvfr\"\\";

}  // namespace

std::string QuotePath(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t index = kEscaped.find(c); index != std::string_view::npos) {
      escaped += {'\\', kEscapeLetters[index]};
    } else if (byte < ' ' || byte > '~') {
      escaped += fmt::format("\\{:03o}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped.size() == path.size() ? escaped : '"' + escaped + '"';
}

std::optional<std::string> TakeQuotedPath(std::string_view& text) {
  if (!text.starts_with('"')) return std::nullopt;
  std::string path;
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') {
      text.remove_prefix(at + 1);
      return path;
    }
    if (text[at] != '\\') {
      path += text[at];
      continue;
    }
    const std::string_view escape = text.substr(++at, 3);
    if (escape.empty()) break;
    if (const size_t index = kEscapeLetters.find(escape[0]); index != std::string_view::npos) {
      path += kEscaped[index];
    } else if (escape.size() == 3 && escape.find_first_not_of("01234567") == escape.npos) {
      path +=
          static_cast<char>((escape[0] - '0') << 6 | (escape[1] - '0') << 3 | (escape[2] - '0'));
      at += 2;
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace patchvet::edit
