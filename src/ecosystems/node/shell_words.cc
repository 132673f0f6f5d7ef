#include "ecosystems/node/shell_words.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "syntax/language.h"

namespace patchvet::node {
namespace {

// The length of the piece of a word that starts `text`: a character, or a whole quotation.
size_t PieceLength(std::string_view text) {
  if (text[0] == '\\') return std::min<size_t>(2, text.size());
  if (text.starts_with("$(")) {
    size_t depth = 0;
    for (size_t i = 1; i < text.size(); ++i) {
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
  return text.size();
}

}  // namespace

std::vector<ShellStep> SplitSteps(std::string_view script) {
  std::vector<ShellStep> steps(1);
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) steps.back().words.push_back(std::exchange(word, ""));
  };
  while (!script.empty()) {
    const bool doubled =
        script.starts_with("&&") || script.starts_with("||") || script.starts_with(";;");
    const std::string_view piece = script.substr(0, doubled ? 2 : PieceLength(script));
    script.remove_prefix(piece.size());
    if (doubled || piece == ";" || piece == "\n") {
      end_word();
      if (steps.back().words.empty()) continue;
      steps.back().separator = piece;
      steps.emplace_back();
    } else if (piece == "|") {
      end_word();
      steps.back().words.emplace_back(piece);
    } else if (piece == " " || piece == "\t" || piece == "\r" || piece == "\\\n") {
      end_word();
    } else {
      word += piece;
    }
  }
  end_word();
  if (steps.back().words.empty()) steps.pop_back();
  if (!steps.empty()) steps.back().separator.clear();
  return steps;
}

bool IsPlainSequence(const std::vector<ShellStep>& steps) {
  return std::ranges::none_of(steps, [](const ShellStep& step) {
    const auto is_special = [](const std::string& word) {
      return word.starts_with('(') || word.starts_with('#') || word.starts_with("<<") ||
             word.ends_with('&') || word.ends_with("()");
    };
    return step.separator == "||" || std::ranges::any_of(step.words, is_special) ||
           syntax::IsOneOf(step.words[0], "! { case exec exit for if until while");
  });
}

std::string Unquoted(std::string_view word) {
  std::string text;
  while (!word.empty()) {
    const std::string_view piece = word.substr(0, PieceLength(word));
    word.remove_prefix(piece.size());
    const bool is_quoted = piece.size() > 1 && (piece[0] == '\'' || piece[0] == '"');
    text += is_quoted ? piece.substr(1, piece.size() - 2) : piece.substr(piece[0] == '\\' ? 1 : 0);
  }
  return text;
}

std::string ShellQuoted(std::string_view text) {
  return '\'' + Join(Split(text, '\''), R"('\'')") + '\'';
}

}  // namespace patchvet::node
