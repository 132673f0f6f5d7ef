// Any command. Its tests are those of the JUnit XML or TAP that it writes or prints. With neither,
// it is a single test whose id is the command, and which passes if it exits with 0.
#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

absl::StatusOr<std::unique_ptr<TestRunner>> MakeExitCodeRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain);

// One run of such a command. `reports` are as in RunnerChoice.
absl::StatusOr<SuiteRun> RunAnyCommand(const Workbench& bench, const RunRequest& request,
                                       const std::string& text, std::vector<std::string> argv,
                                       const std::vector<std::string>& reports);

// A run that gave no results, as the single test with the id `text`.
SuiteRun AsOneTest(const std::string& text, v1::RunResult run, const Limits& limits);

// Whether a file is one of `reports`, or holds results of the kind that is noticed unasked.
bool IsReportFile(const FileChange& change, std::string_view project,
                  const std::vector<std::string>& reports);

}  // namespace patchvet
