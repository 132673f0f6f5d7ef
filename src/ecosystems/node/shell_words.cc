#include "ecosystems/node/shell_words.h"

#include <algorithm>

#include "syntax/language.h"

namespace patchvet::node {

std::vector<ShellStep> SplitSteps(std::string_view script) {
  std::vector<ShellStep> steps(1);
  for (const ShellToken& token : SplitShell(script, "\n;|")) {
    if (!token.is_operator || token.written == "|") {
      steps.back().words.emplace_back(token.written);
    } else if (!steps.back().words.empty()) {
      steps.back().separator = token.written;
      steps.emplace_back();
    }
  }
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

}  // namespace patchvet::node
