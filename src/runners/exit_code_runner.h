#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

// Any command, as a single test whose id is the command, and which passes if it exits with 0.
absl::StatusOr<std::unique_ptr<TestRunner>> MakeExitCodeRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain);

}  // namespace patchvet
