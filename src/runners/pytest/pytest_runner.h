#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

// The plugin, the fork server and what unittest's runner shares with them, by name.
std::map<std::string, std::string> PytestFiles();

std::string DetectPytest(const RunnerChoice& choice, Toolchain& toolchain);

// Directly, or through a shell or a wrapper such as `coverage run -m pytest`.
bool RunsPytest(const ShellCommand& command);

absl::StatusOr<std::unique_ptr<TestRunner>> MakePytestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain);

}  // namespace patchvet
