#include "base/shell.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace patchvet {
namespace {

// The length of the piece of a word that starts `text`: a character, an escape, a quotation or a
// substitution. npos if it is left open.
size_t ShellPieceLength(std::string_view text) {
  if (text[0] == '\\') return std::min<size_t>(2, text.size());
  if (text.starts_with("$(")) {
    for (size_t i = 1, depth = 0; i < text.size(); ++i) {
      if (text[i] == '(') ++depth;
      if (text[i] == ')' && --depth == 0) return i + 1;
    }
    return text.size();
  }
  if (!Contains("'\"`", text.substr(0, 1))) return 1;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text[0]) return i + 1;
    if (text[i] == '\\' && text[0] != '\'') ++i;
  }
  return std::string_view::npos;
}

void AddShellPiece(std::string_view piece, ShellToken& word) {
  const char first = piece[0];
  if (first != '\'' && first != '"') {
    word.needs_shell |= Contains("$`\\*?~#", piece.substr(0, 1));
    word.value += piece.substr(first == '\\' ? 1 : 0);
    return;
  }
  const std::string_view quoted = piece.substr(1, piece.size() - (word.is_unclosed ? 1 : 2));
  for (size_t i = 0; i < quoted.size(); ++i) {
    if (first == '"') {
      word.needs_shell |= Contains("$`\\", quoted.substr(i, 1));
      const bool escapes = quoted[i] == '\\' && i + 1 < quoted.size();
      if (escapes && Contains("$`\\\"", quoted.substr(i + 1, 1))) ++i;
    }
    word.value += quoted[i];
  }
}

}  // namespace

std::string QuoteForShell(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || Contains("-_./=+", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return '\'' + Join(Split(word, '\''), R"('\'')") + '\'';
}

std::vector<ShellToken> SplitShell(std::string_view script, std::string_view operators) {
  std::vector<ShellToken> tokens;
  for (size_t at = 0, start = std::string_view::npos; at < script.size();) {
    const std::string_view rest = script.substr(at);
    const bool doubled = rest.starts_with("&&") || rest.starts_with("||") || rest.starts_with(";;");
    const size_t length = doubled ? 2 : ShellPieceLength(rest);
    const std::string_view piece = rest.substr(0, length);
    if (doubled || (length == 1 && Contains(operators, piece))) {
      tokens.push_back({piece, std::string(piece), /*is_operator=*/true, /*needs_shell=*/true});
      start = std::string_view::npos;
    } else if (piece == " " || piece == "\t" || piece == "\r" || piece == "\\\n") {
      start = std::string_view::npos;
    } else {
      if (start == std::string_view::npos) {
        start = at;
        tokens.emplace_back();
      }
      tokens.back().written = script.substr(start, at + piece.size() - start);
      tokens.back().is_unclosed = length == std::string_view::npos;
      AddShellPiece(piece, tokens.back());
    }
    at += piece.size();
  }
  return tokens;
}

std::string UnquoteShellWord(std::string_view word) {
  std::string value;
  for (const ShellToken& token : SplitShell(word, "")) value += token.value;
  return value;
}

}  // namespace patchvet
