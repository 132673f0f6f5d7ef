#pragma once

#include "judge/comparison.h"
#include "judge/split_patch.h"

namespace patchvet {

// The tests that the patch adds or changes, that pass in `whole`, and that fail without its source.
absl::StatusOr<Ids> FindProvingTests(Suite& suite, const SplitPatch& patch, const Results& base,
                                     const Comparison& whole);

}  // namespace patchvet
