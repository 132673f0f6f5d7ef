#include "gates/linters/linter.h"

#include <algorithm>

#include "base/trees.h"

namespace patchvet {

std::vector<std::string> LintJob::FilesIn(const FileTree& side) const {
  std::vector<std::string> present;
  for (const std::string& file : files) {
    const std::optional<FileMode> mode = side.Mode(JoinPath(folder, file));
    if (mode == FileMode::kRegular || mode == FileMode::kExecutable) present.push_back("./" + file);
  }
  return present;
}

bool IsAskedFor(const GateInput& input, std::string_view name) {
  return std::ranges::count(input.settings.linters(), name, &v1::LinterSettings::name) > 0;
}

bool AutomationRuns(const GateInput& input, std::string_view folder, std::string_view command) {
  const auto holds_command = [&](std::string_view path) {
    const std::string text = TextOf(input.base, "", path);
    return std::ranges::any_of(Lines(text), [&](std::string_view line) {
      return Contains(line.substr(0, line.find('#')), command);
    });
  };
  for (const std::string_view above : FoldersUpFrom(folder)) {
    for (const std::string_view name :
         {"Makefile", "justfile", "Taskfile.yml", ".pre-commit-config.yaml", ".gitlab-ci.yml"}) {
      if (holds_command(JoinPath(above, name))) return true;
    }
  }
  constexpr std::string_view kWorkflows = ".github/workflows";
  return input.base.Mode(kWorkflows) &&
         std::ranges::any_of(PathsBelow(input.base.Paths(), kWorkflows), holds_command);
}

Tools::Command OnTargets(std::vector<std::string> arguments,
                         const std::vector<std::string>& targets) {
  if (targets.empty()) return {};
  arguments.insert(arguments.end(), targets.begin(), targets.end());
  return {.argv = std::move(arguments)};
}

}  // namespace patchvet
