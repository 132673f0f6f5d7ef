// What the passing tests execute: of the changed code, and of their own checks.
#pragma once

#include "judge/record.h"

namespace patchvet {

// For a patch that breaks no test. Fills in the strength's lists of functions, and asks for review
// of a fixed test that never gets to the check which failed on the base. Then it compares calls.
absl::Status CheckExecution(Suite& suite, const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
