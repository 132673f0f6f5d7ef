#pragma once

#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// What the judge found for several suites, as if they were one. A test that two of them ran counts
// once: as the first has it, unless it blocks the patch only in the other.
v1::Verdict JoinSuites(const std::vector<v1::Verdict>& suites);

}  // namespace patchvet
