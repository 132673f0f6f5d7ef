#include "base/embedded_files.h"
#include "base/text.h"
#include "ecosystems/go/go_runner.h"
#include "ecosystems/jvm/maven_runner.h"
#include "ecosystems/native/ctest_runner.h"
#include "ecosystems/node/node_runner.h"
#include "ecosystems/python/pytest/pytest_runner.h"
#include "ecosystems/python/unittest/unittest_runner.h"
#include "ecosystems/rust/cargo_runner.h"
#include "project/ecosystem.h"
#include "runners/command_line.h"
#include "runners/exit_code_runner.h"
#include "runners/ranking.h"
#include "runners/test_runner.h"

namespace patchvet {
namespace {

struct RunnerRow {
  SuiteLanguage language;
  // The usual command for a project of this kind; empty for any other project.
  std::string (*detect)(const RunnerChoice&, Toolchain&);
  bool (*understands)(const ShellCommand&);
  absl::StatusOr<std::unique_ptr<TestRunner>> (*make)(const RunnerChoice&, const ShellCommand&,
                                                      Toolchain&);
};

constexpr RunnerRow kKinds[] = {
    {SuiteLanguage::kGo, DetectGoTest, RunsGoTest, MakeGoTestRunner},
    {SuiteLanguage::kRust, DetectCargoTest, RunsCargoTest, MakeCargoTestRunner},
    {SuiteLanguage::kJava, DetectMaven, RunsMaven, MakeMavenRunner},
    {SuiteLanguage::kNative, DetectCTest, RunsCTest, MakeCTestRunner},
    {SuiteLanguage::kPython, DetectUnittest, RunsUnittest, MakeUnittestRunner},
    {SuiteLanguage::kPython, DetectPytest, RunsPytest, MakePytestRunner},
    {SuiteLanguage::kJavaScript, DetectNode, RunsNode, MakeNodeRunner},
};

std::string DetectCommand(const RunnerChoice& choice, Toolchain& toolchain) {
  // By the base alone, so that a patch cannot choose its own suite.
  for (const SuiteLanguage language : RankSuites(choice.base, choice.project)) {
    for (const RunnerRow& kind : kKinds) {
      if (kind.language != language) continue;
      if (std::string text = kind.detect(choice, toolchain); !text.empty()) return text;
    }
  }
  return "";
}

}  // namespace

bool PatternCovers(std::string_view pattern, std::string_view test) {
  if (!test.starts_with(pattern)) return false;
  test.remove_prefix(pattern.size());
  return test.empty() || test.starts_with("::") || test.starts_with('/') || test.starts_with('[');
}

absl::StatusOr<std::unique_ptr<TestRunner>> ChooseRunner(const RunnerChoice& choice,
                                                         Toolchain& toolchain) {
  const std::string text =
      choice.command.empty() ? DetectCommand(choice, toolchain) : choice.command;
  if (text.empty()) {
    return NotFound(
        "no test runner was detected; name the command with --test-command, or as `command` under "
        "[test] in patchvet.toml");
  }
  ASSIGN_OR_RETURN(const ShellCommand command, ShellCommand::Parse(text));
  for (const RunnerRow& kind : kKinds) {
    if (kind.understands(command)) return kind.make(choice, command, toolchain);
  }
  return MakeExitCodeRunner(choice, command, toolchain);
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
