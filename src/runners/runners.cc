#include "base/embedded_files.h"
#include "base/text.h"
#include "project/ecosystem.h"
#include "runners/any_command.h"
#include "runners/ranking.h"
#include "runners/test_runner.h"

namespace patchvet {

DetectedCommand DetectCommand(const RunnerChoice& choice, Toolchain& toolchain) {
  // By the base alone, so that a patch cannot choose its own suite.
  for (const Ecosystem* ecosystem : choice.ecosystem != nullptr
                                        ? std::vector{choice.ecosystem}
                                        : RankSuites(choice.base, choice.project)) {
    for (const RunnerKind& kind : ecosystem->runners()) {
      if (kind.detect == nullptr) continue;
      if (std::string text = kind.detect(choice, toolchain); !text.empty()) return {text, &kind};
    }
  }
  return {};
}

bool PatternCovers(std::string_view pattern, std::string_view test) {
  if (!test.starts_with(pattern)) return false;
  test.remove_prefix(pattern.size());
  return test.empty() || test.starts_with("::") || test.starts_with('/') || test.starts_with('[');
}

absl::StatusOr<std::unique_ptr<TestRunner>> ChooseRunner(const RunnerChoice& choice,
                                                         Toolchain& toolchain) {
  std::string text = choice.command.empty() ? choice.planned : choice.command;
  if (text.empty()) text = DetectCommand(choice, toolchain).command;
  if (text.empty()) {
    return NotFound(
        "no test runner was detected; name the command with --test-command, or as `command` under "
        "[test] in patchvet.toml");
  }
  ASSIGN_OR_RETURN(const ShellCommand command, ShellCommand::Parse(text));
  const RunnerKind* chosen = nullptr;
  for (const RunnerKind* kind : AllOf<&Ecosystem::runners>()) {
    const bool goes_first = chosen == nullptr || kind->precedence < chosen->precedence;
    if (goes_first && kind->understands(command)) chosen = kind;
  }
  return (chosen != nullptr ? chosen->make : MakeAnyCommandRunner)(choice, command, toolchain);
}

const std::map<std::string, std::string>& RunnerFiles() {
  static const auto* const kFiles = [] {
    auto* files = new std::map<std::string, std::string>;
    for (const Ecosystem& ecosystem : Ecosystems()) {
      for (const auto& [name, text] :
           EmbeddedFolder(fmt::format("ecosystems/{}/hooks", ecosystem.name))) {
        files->emplace(name, text);
      }
    }
    return files;
  }();
  return *kFiles;
}

}  // namespace patchvet
