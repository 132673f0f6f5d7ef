#pragma once

#include <map>
#include <memory>
#include <string>

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

std::string DetectCTest(const RunnerChoice& choice, Toolchain& toolchain);
bool RunsCTest(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeCTestRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain);

}  // namespace patchvet
