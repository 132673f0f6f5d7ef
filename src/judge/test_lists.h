#pragma once

#include "judge/record.h"

namespace patchvet {

// The counts, the lists of ids, and a row for each test of either side.
v1::Tests ListTests(const Record& record, const Decisions& decisions);

}  // namespace patchvet
