#include "ecosystems/rust/rust_tokens.h"

#include <algorithm>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace patchvet::rust {
namespace {

// These give the length of what `text` starts with.

size_t UpToEndOf(std::string_view text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

size_t BlockCommentLength(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    if (depth == 0) return at + 2;
    ++at;
  }
  return text.size();
}

size_t QuotedLength(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

size_t WordLength(std::string_view text) {
  const auto is_letter = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c >= 0x80;
  };
  return static_cast<size_t>(std::ranges::find_if_not(text, is_letter) - text.begin());
}

size_t TokenLength(std::string_view text) {
  if (text[0] == '"') return QuotedLength(text);
  if (text[0] == '\'') {
    const size_t word = WordLength(text.substr(1));
    const bool is_lifetime = word > 0 && !text.substr(1 + word).starts_with('\'');
    return is_lifetime ? 1 + word : QuotedLength(text);
  }
  const size_t length = WordLength(text);
  const std::string_view word = text.substr(0, length);
  if (word != "r" && word != "br" && word != "cr") return std::max<size_t>(length, 1);
  const size_t quote = std::min(text.find_first_not_of('#', length), text.size());
  if (text.substr(quote).starts_with('"')) {
    return UpToEndOf(text, '"' + std::string(quote - length, '#'), quote + 1);
  }
  return quote + WordLength(text.substr(quote));
}

}  // namespace

std::vector<Token> TokensOf(std::string_view source) {
  std::vector<Token> tokens;
  std::vector<size_t> open;
  uint32_t line = 1;
  uint32_t doc_line = 0;
  for (ConsumePrefix(source, "\xEF\xBB\xBF"); !source.empty();) {
    const bool is_blank = absl::ascii_isspace(source[0]);
    const bool is_comment = source.starts_with("//") || source.starts_with("/*");
    const size_t length = is_blank           ? 1
                          : !is_comment      ? TokenLength(source)
                          : source[1] == '/' ? UpToEndOf(source, "\n", 0)
                                             : BlockCommentLength(source);
    const std::string_view text = source.substr(0, length);
    const uint32_t first = line;
    line += static_cast<uint32_t>(std::ranges::count(text, '\n'));
    source.remove_prefix(length);
    if (doc_line == 0 && (text.starts_with("///") || text.starts_with("/**"))) doc_line = first;
    if (is_blank || is_comment) continue;

    tokens.push_back({text, first, line, doc_line == 0 ? first : doc_line, tokens.size() + 1});
    doc_line = 0;
    if (text == "(" || text == "[" || text == "{") {
      open.push_back(tokens.size() - 1);
    } else if ((text == ")" || text == "]" || text == "}") && !open.empty()) {
      tokens[open.back()].next = tokens.size();
      open.pop_back();
    }
  }
  return tokens;
}

}  // namespace patchvet::rust
