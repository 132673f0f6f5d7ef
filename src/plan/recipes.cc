#include "plan/recipes.h"

#include "base/shell.h"

namespace patchvet {

Recipes Recipes::Of(const FileTree& /*base*/, std::string_view /*project*/) {
  return Recipes(std::make_shared<const std::vector<Step>>());
}

std::vector<Step> StepsOfScript(std::string_view script, const Step& like) {
  std::vector<Step> steps;
  bool open = false;
  for (ShellToken& token : SplitShell(script)) {
    if (!token.is_operator && !open) steps.emplace_back(like).words.clear();
    open = !token.is_operator;
    if (open) steps.back().words.push_back(std::move(token.value));
  }
  return steps;
}

}  // namespace patchvet
