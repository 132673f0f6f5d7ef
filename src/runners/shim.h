// Standing between a test command and its tool. A script named like the tool comes first on the
// PATH, so it is reached however the command is written, and adds what gives per-test results.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runners/command_line.h"
#include "runners/tool_run.h"

namespace patchvet {

// Whether the command runs `tool test` in a way that a shim reaches.
bool RunsToolsTests(const ShellCommand& command, std::string_view tool);

// As PlanInvocation, but that the tool is looked up on the sandbox's PATH.
absl::StatusOr<Invocation> PlanShimmed(const RunnerChoice& choice, ShellCommand command,
                                       std::string_view tool, Toolchain& toolchain);

// A shell command that runs `command` in each of `folders` that exists, and fails if any of them
// does.
std::string InEachFolder(const std::vector<std::string>& folders, std::string_view command);

// What `within_limit` of the scripts exits with when it has stopped a test shortly before the
// sandbox would have, which leaves time for a stack and for listing the other tests.
inline constexpr int kOutOfTime = 124;

// The scripts are in the folder `shim` of kSandboxRunFolder, whose `bin` comes first on the PATH.
// They find each other, what they are told and the report pipe from their own path.
class ShimmedRun : public ToolRun {
 public:
  // `scripts` is an embedded folder.
  ShimmedRun(const TestEnvironment& environment, const RunRequest& request, BuildOutputRules rules,
             std::vector<std::string> argv, std::string_view scripts);

  // Leaves a file for the scripts.
  void Tell(std::string_view name, std::string text = "");

  // Also gives the scripts their deadline, and keeps the build output.
  absl::Status FollowScripts(std::function<void(std::string_view)> on_line);

  // Of a test program, as a script reports it.
  int TakeExitCode(std::string_view digits);
  // The failure of a test program that did not report all its tests. One that was killed together
  // with its script has no `code`.
  v1::TestResult EarlyEnding(std::optional<int> code) const;

  SuiteRun Finish(bool tool_started) &&;

 private:
  bool out_of_time_ = false;
};

}  // namespace patchvet
