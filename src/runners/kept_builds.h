// Build products for commands other than the tests, such as linters.
#pragma once

#include <string>
#include <vector>

#include "runners/build_output.h"

namespace patchvet {

struct KeptBuilds {
  BuildOutputRules rules;
  std::vector<std::string> env;  // "NAME=value". They tell the tool of the folders, and win.
  ChangeSet rewritten;           // Unchanged files that must look new to the tool.
};

// Runs `command` on the base with `changes` made. Only a run of the base may leave products, so
// the first call makes one.
absl::StatusOr<v1::RunResult> RunWithKeptBuilds(const TestEnvironment& environment,
                                                const ChangeSet& changes, const Command& command,
                                                const KeptBuilds& builds);

}  // namespace patchvet
