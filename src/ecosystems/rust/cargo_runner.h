#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

std::string DetectCargoTest(const RunnerChoice& choice, Toolchain& toolchain);
bool RunsCargoTest(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeCargoTestRunner(const RunnerChoice& choice,
                                                                const ShellCommand& command,
                                                                Toolchain& toolchain);

}  // namespace patchvet
