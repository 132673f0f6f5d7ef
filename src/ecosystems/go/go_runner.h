#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

std::string DetectGoTest(const RunnerChoice& choice, Toolchain& toolchain);
bool RunsGoTest(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeGoTestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain);

}  // namespace patchvet
