#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

std::string DetectPytest(const RunnerChoice& choice, Toolchain& toolchain);

// Directly, or through a shell or a wrapper such as `coverage run -m pytest`.
bool RunsPytest(const ShellCommand& command);

absl::StatusOr<std::unique_ptr<TestRunner>> MakePytestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain);

}  // namespace patchvet
