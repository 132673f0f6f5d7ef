// The recipes and variables of a justfile.
#include <re2/re2.h>

#include "base/shell.h"
#include "base/text.h"
#include "plan/reading.h"

namespace patchvet::recipes {
namespace {

// A string, a variable, or the default of a variable of the environment.
std::string ValueOfJust(std::string_view expression, const Variables& variables) {
  static const LazyRE2 kString = {
      R"re((?:env(?:_var_or_default)?\([^,]*,\s*)?(?:"([^"]*)"|'([^']*)')\)?\s*(?:#.*)?)re"};
  expression = Trim(expression);
  if (std::string a, b; RE2::FullMatch(expression, *kString, &a, &b)) return a + b;
  if (expression == "justfile_directory()") return ".";
  if (expression == "just_executable()") return "just";
  const auto found = variables.find(expression);
  return found != variables.end() ? found->second : std::string(kUnknown);
}

std::string FillJustLine(std::string_view line, const Variables& variables) {
  std::string filled;
  while (Contains(line, "{{") && filled.size() < kLongestValue) {
    const auto [before, rest] = SplitOnce(line, "{{");
    const auto [expression, after] = SplitOnce(rest, "}}");
    filled.append(before).append(ValueOfJust(expression, variables));
    line = after;
  }
  return filled.append(line);
}

// Each parameter has its default.
void AddParameters(const std::string& parameters, Variables& variables, TaskFile::Target& target) {
  for (const ShellToken& token : SplitShell(parameters, "")) {
    auto [name, value] = SplitOnce(token.written, "=");
    const bool may_be_empty = ConsumePrefix(name, "*");
    ConsumePrefix(name, "+");
    const bool exports = ConsumePrefix(name, "$");
    const std::string filled = value.empty() && may_be_empty ? "" : ValueOfJust(value, variables);
    variables[std::string(name)] = filled;
    if (exports) SetVariable(target.env, name, filled);
  }
}

// Of "a (b 'argument') && c", the recipes that run first.
std::vector<std::string> RecipesNeeded(std::string_view text) {
  std::vector<std::string> needs;
  size_t in_brackets = 0;  // How many words, with the bracket.
  for (ShellToken& token : SplitShell(SplitOnce(text, "#").first, "()")) {
    if (token.value == "&&") break;
    if (!token.is_operator && in_brackets <= 1) needs.push_back(token.value);
    in_brackets = token.value == ")" ? 0 : in_brackets + (in_brackets > 0 || token.value == "(");
  }
  return needs;
}

}  // namespace

TaskFile ReadJustfile(const FileTree& tree, const std::string& path, const Variables& given) {
  static const LazyRE2 kAssignment = {R"((export\s+|alias\s+)?([\w-]+)\s*:=\s*(.*))"};
  static const LazyRE2 kRecipe = {R"(@?([\w-]+)((?:[^:'"]|'[^']*'|"[^"]*")*):([^=].*|))"};
  static const LazyRE2 kOtherSystem = {R"(\[(?:(?:windows|macos)[, ]*)+\])"};
  const std::string text = TextOfRecipe(tree, path);
  const std::vector<std::string_view> lines = Lines(text);
  TaskFile file;
  Variables variables = given;
  std::string first;
  std::string second;
  std::string third;
  for (const std::string_view line : lines) {
    if (!RE2::FullMatch(line, *kAssignment, &first, &second, &third) || variables.size() > 200)
      continue;
    if (first.starts_with("alias")) {
      file.targets[second] = {path, RecipesNeeded(third)};
      continue;
    }
    const auto entry = variables.emplace(second, ValueOfJust(third, variables)).first;
    if (!first.empty()) SetVariable(file.env, second, entry->second);
  }
  for (size_t at = 0; at < lines.size() && file.targets.size() < 500; ++at) {
    if (!RE2::FullMatch(lines[at], *kRecipe, &first, &second, &third) ||
        (at > 0 && RE2::FullMatch(lines[at - 1], *kOtherSystem))) {
      continue;
    }
    if (file.first.empty()) file.first = first;
    TaskFile::Target& target = file.targets[first] = {SourceAt(path, at + 1), RecipesNeeded(third)};
    Variables own = variables;
    AddParameters(second, own, target);
    const auto is_indented = [](std::string_view line) { return line.empty() || line[0] <= ' '; };
    // With "#!", the whole recipe is one script.
    const bool is_script = at + 1 < lines.size() && Trim(lines[at + 1]).starts_with("#!");
    if (is_script && !Contains(lines[at + 1], "sh")) continue;
    for (; at + 1 < lines.size() && is_indented(lines[at + 1]) && target.scripts.size() < 100;
         ++at) {
      std::string_view line = Trim(lines[at + 1]);
      if (target.scripts.empty() || (!is_script && !target.scripts.back().text.ends_with("\\\n"))) {
        target.scripts.push_back({.source = SourceAt(path, at + 2)});
        line.remove_prefix(std::min(line.find_first_not_of("@-"), line.size()));
      }
      std::string& script = target.scripts.back().text;
      if (script.size() < kLongestValue) script += FillJustLine(line, own) + '\n';
    }
  }
  return file;
}

}  // namespace patchvet::recipes
