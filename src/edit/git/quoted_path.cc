#include "edit/git/quoted_path.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <re2/re2.h>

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
  static const LazyRE2 kQuoted = {R"re(^"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-7]{3})*")re", RE2::Latin1};
  re2::StringPiece quoted;
  std::string path;
  if (!kQuoted->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &quoted, 1) ||
      !absl::CUnescape({quoted.data() + 1, quoted.size() - 2}, &path)) {
    return std::nullopt;
  }
  text.remove_prefix(quoted.size());
  return path;
}

}  // namespace patchvet::edit
