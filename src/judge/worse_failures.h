#pragma once

#include <string>

#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// Completes "with the patch, ...". Empty if `now` is no worse than `before`, a failure of the same
// test on `base`.
std::string HowItIsWorse(const v1::TestResult& before, const v1::TestResult& now,
                         const FileTree& base, const ChangeSet& changes);

}  // namespace patchvet
