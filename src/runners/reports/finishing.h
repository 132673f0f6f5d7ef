// Takes out of a run what only follows from the way that Patchvet ran it.
#pragma once

#include <string_view>

#include "runners/test_runner.h"

namespace patchvet {

// A few tests alone miss a floor on coverage, and need no other target. So once each exact test has
// its result, a step that failed after them or a build beside them is no problem.
void DropUnaskedProblems(const Selection& selection, SuiteRun& suite);

// Drops each line of the output that names the canary test, and those indented below it.
void HideCanaryTest(std::string_view name, v1::RunResult& run);

}  // namespace patchvet
