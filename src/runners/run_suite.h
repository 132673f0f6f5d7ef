// What is the same for a run of any runner.
#pragma once

#include "runners/test_runner.h"

namespace patchvet {

// `runner.Run` under the request's hash seed, unless the user or the command has set one. The
// messages of the result have no terminal escape codes, and a run of exact tests fails only
// through them.
absl::StatusOr<SuiteRun> RunSuite(const TestRunner& runner, TestEnvironment environment,
                                  RunRequest request);

}  // namespace patchvet
