// The steps of a test script that check the code and run no tests, such as a formatter.
#pragma once

#include "ecosystems/node/test_plan.h"
#include "runners/test_runner.h"

namespace patchvet::node {

// Runs each in a sandbox of its own, so that none can keep the tests from running. One that fails
// is a problem of `suite`. One that passes is no test, and so proves nothing.
absl::Status RunChecks(const TestPlan& plan, const TestEnvironment& environment,
                       const RunRequest& request, SuiteRun& suite);

}  // namespace patchvet::node
