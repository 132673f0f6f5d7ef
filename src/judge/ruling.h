#pragma once

#include "judge/record.h"

namespace patchvet {

// Fills in `verdict.tests`, and adds a finding for all that speaks against the patch.
// Unavailable if the record shows nothing about the patch.
absl::Status Rule(const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
