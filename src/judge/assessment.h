#pragma once

#include "judge/record.h"

namespace patchvet {

// Fills in `verdict.tests`, and adds a finding for all that speaks against the patch. Returns
// those that do so only if no test proves it. Unavailable if the record shows nothing of the patch.
absl::StatusOr<std::vector<v1::Finding>> Assess(const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
