// Any command. Its tests are those that it reports by the test protocol, or else those of the JUnit
// XML or TAP that it writes or prints. With none of these, it is a single test whose id is the
// command, and which passes if it exits with 0.
#pragma once

#include "runners/collector.h"
#include "runners/command_line.h"

namespace patchvet {

absl::StatusOr<std::unique_ptr<TestRunner>> MakeAnyCommandRunner(const RunnerChoice& choice,
                                                                 const ShellCommand& command,
                                                                 Toolchain& toolchain);

// One run of such a command. `reports` are as in RunnerChoice. Unless it `selects`, it is asked for
// all its tests.
absl::StatusOr<SuiteRun> RunAnyCommand(const TestEnvironment& environment, RunRequest request,
                                       const std::string& text, std::vector<std::string> argv,
                                       const std::vector<std::string>& reports, bool selects);

// A run that gave no results, as the single test with the id `text`.
SuiteRun AsOneTest(const std::string& text, const Collector& collector);

// Whether a file is one of `reports`, or holds results of the kind that is noticed unasked.
bool IsReportFile(const FileChange& change, std::string_view project,
                  const std::vector<std::string>& reports);

}  // namespace patchvet
