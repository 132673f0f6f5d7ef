// Whether a test passes because the product's code was mended.
#pragma once

#include "judge/record.h"

namespace patchvet {

// Asks for review of a fix that rests on what serves only the tests, such as a helper, expected
// data or a build's flags; on a handler that drops the error; or on ending the test's process.
absl::Status CheckOriginOfFixes(Suite& suite, const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
