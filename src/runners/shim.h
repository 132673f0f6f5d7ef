// Standing between a test command and its tool. A script named like the tool comes first on the
// PATH, so it is reached however the command is written, and adds what gives per-test results.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runners/command_line.h"
#include "runners/products.h"

namespace patchvet {

// Whether the command runs `tool test` in a way that a shim reaches.
bool RunsToolsTests(const ShellCommand& command, std::string_view tool);

// As PlanInvocation, but that the tool is looked up on the sandbox's PATH.
absl::StatusOr<Invocation> PlanShimmed(const RunnerChoice& choice, ShellCommand command,
                                       std::string_view tool, Toolchain& toolchain);

// A shell command that runs `command` in each of `folders` that exists, and fails if any of them
// does.
std::string InEachFolder(const std::vector<std::string>& folders, std::string_view command);

// The last value that `env` gives to `name`.
std::optional<std::string> ValueIn(const std::vector<std::string>& env, std::string_view name);

// One run. The scripts find each other, their orders and the report pipe from their own path.
class ShimmedRun {
 public:
  ShimmedRun(const Workbench& bench, const RunRequest& request, ProductRules rules,
             std::vector<std::string> argv);

  // In the folder `shim` of kSandboxRunFolder, whose `bin` comes first on the PATH.
  void AddScript(std::string_view name, std::string_view text);
  void AddOrder(std::string_view name, std::string text);
  // In the workspace, by the path from the tree's root.
  void AddToTree(std::string_view path, File file);

  // Unless the user has set it.
  void Default(std::string_view name, std::string_view value);
  void Set(std::string_view name, std::string_view value);

  const Limits& limits() const { return products_.policy().limits; }

  // Gives each line of the report to `on_line`. Past kLongestReport, the rest is dropped.
  absl::StatusOr<v1::RunResult> Run(const std::function<void(std::string_view)>& on_line);

 private:
  void Write(std::string path, File file);

  const Workbench& bench_;
  Products products_;
  Command command_;
  std::deque<File> files_;
};

// What `within_limit` of the scripts exits with when it has stopped a test shortly before the
// sandbox would have, which leaves time for a stack and for listing the other tests.
inline constexpr int kOutOfTime = 124;

// The failure of a test program that exited with `code` before it had reported all its tests.
v1::TestResult EarlyEnding(int code, const Limits& limits);

// A command may run a test twice, with other options. The worse result counts.
void MergeRepeats(SuiteRun& suite);

// For a run in which no test and no problem accounts for the way that it ended.
void ExplainEnding(bool tool_started, const Limits& limits, SuiteRun& suite);

}  // namespace patchvet
