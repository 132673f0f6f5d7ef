// node:test, Jest, Vitest, Mocha and tape, and any other command of a JavaScript project.
#pragma once

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet {

std::string DetectNode(const RunnerChoice& choice, Toolchain& toolchain);

// Whether it starts Node, a package manager or one of the runners.
bool RunsNode(const ShellCommand& command);

absl::StatusOr<std::unique_ptr<TestRunner>> MakeNodeRunner(const RunnerChoice& choice,
                                                           const ShellCommand& command,
                                                           Toolchain& toolchain);

namespace node {
std::span<const RunnerKind> Runners();
}

}  // namespace patchvet
