#include "gates/lexical/literals.h"

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/file_kinds.h"

namespace patchvet {
namespace {

class Scanner {
 public:
  Scanner(std::string_view text, const Notation& notation)
      : text_(text), notation_(notation), long_quotes_(Split(notation.long_quotes, ' ')) {}

  std::vector<Literal> Scan() {
    std::vector<Literal> literals;
    for (size_t at = 0; at < text_.size();) {
      const size_t comment_end = CommentEnd(at);
      const size_t end = comment_end != at ? comment_end : StringEnd(at);
      if (end != at) literals.push_back({at, end, comment_end != at});
      if (!absl::ascii_isspace(text_[at]) && comment_end == at) last_token_ = text_[at];
      at = std::max(end, at + 1);
    }
    return literals;
  }

 private:
  bool IsAt(size_t at, std::string_view token) const {
    return !token.empty() && text_[at] == token[0] && text_.substr(at).starts_with(token);
  }

  size_t After(std::string_view closer, size_t from) const {
    const size_t found = text_.find(closer, from);
    return found == std::string_view::npos ? text_.size() : found + closer.size();
  }

  // These return `at` if no such thing starts there.
  size_t CommentEnd(size_t at) const {
    if (IsAt(at, notation_.line_comment)) return std::min(text_.find('\n', at), text_.size());
    if (!IsAt(at, notation_.block_open)) return at;
    return After(notation_.block_close, at + notation_.block_open.size());
  }

  size_t StringEnd(size_t at) const {
    const char c = text_[at];
    if (notation_.raw_strings && (c == 'r' || c == 'R')) return RawStringEnd(at);
    if (c == '/' && notation_.regex_literals && Contains("(,=:[!&|?;", {&last_token_, 1})) {
      return QuotedEnd(at, "/", false);
    }
    if (c != '"' && c != '\'' && c != '`') return at;
    for (const std::string_view quote : long_quotes_) {
      if (!IsAt(at, quote)) continue;
      const bool without_escapes = quote == "`" && !notation_.regex_literals;
      return without_escapes ? After(quote, at + 1) : QuotedEnd(at, quote, true);
    }
    // A Rust lifetime or a C++ digit separator is never closed.
    const bool is_character = IsAt(at, "'\\") || (at + 2 < text_.size() && text_[at + 2] == '\'');
    if (c == '`' || (c == '\'' && notation_.raw_strings && !is_character)) return at;
    return QuotedEnd(at, text_.substr(at, 1), false);
  }

  size_t QuotedEnd(size_t at, std::string_view quote, bool spans_lines) const {
    for (at += quote.size(); at < text_.size(); ++at) {
      if (IsAt(at, quote)) return at + quote.size();
      if (text_[at] == '\n' && !spans_lines) return at;
      if (text_[at] == '\\') at += IsAt(at, "\\\r\n") ? 2 : 1;
    }
    return text_.size();
  }

  size_t RawStringEnd(size_t at) const {
    constexpr size_t kLongestOpener = 20;
    const std::string_view opener = text_.substr(at + 1, kLongestOpener);
    if (at > 0 && absl::ascii_isalpha(text_[at - 1]) &&
        !Contains("bcuUL", text_.substr(at - 1, 1))) {
      return at;
    }
    if (text_[at] == 'R') {
      const size_t bracket = opener.find('(');
      if (!opener.starts_with('"') || bracket == std::string_view::npos) return at;
      return After(")" + std::string(opener.substr(1, bracket - 1)) + '"', at + bracket);
    }
    const size_t hashes = opener.find_first_not_of('#');
    if (hashes == std::string_view::npos || opener[hashes] != '"') return at;
    return After('"' + std::string(hashes, '#'), at + hashes + 2);
  }

  std::string_view text_;
  const Notation& notation_;
  std::vector<std::string_view> long_quotes_;
  char last_token_ = ';';
};

}  // namespace

const Notation* NotationOf(std::string_view path) {
  for (const FileConventions* files : AllFileConventions()) {
    for (const Notation& notation : files->notations) {
      if (IsOneOf(Extension(path), notation.extensions) || IsListed(path, notation.extensions)) {
        return &notation;
      }
    }
  }
  return nullptr;
}

std::vector<Literal> FindLiterals(std::string_view text, const Notation& notation) {
  return Scanner(text, notation).Scan();
}

}  // namespace patchvet
