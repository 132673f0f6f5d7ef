#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

// Only where the project's Python lacks pytest, and the tests do not need it.
std::string DetectUnittest(const RunnerChoice& choice, Toolchain& toolchain);

// Whether it has `-m unittest`, after an interpreter or a wrapper such as `coverage run`.
bool RunsUnittest(const ShellCommand& command);

absl::StatusOr<std::unique_ptr<TestRunner>> MakeUnittestRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain);

}  // namespace patchvet
