// Knowing a test again under another id.
#pragma once

#include <string>

#include "judge/results.h"

namespace patchvet {

// Pairs the ids that only `run` has with those of `candidates` that only `base` has, by their
// order within a function or else a file.
Renamed PairByOrder(const Results& base, const Results& run, const Ids& candidates);

// The tests that do not pass in `run`, and did not pass on the base under another id: renamed,
// moved, or renumbered by `changes`.
Renamed FindMovedFailures(const Results& base, const Results& run, const ChangeSet& changes);

// The base's tests whose files `changes` moves without an edit, and that pass at the new place.
Ids FindMovedWithTheirFiles(const Results& base, const Results& run, const ChangeSet& changes);

}  // namespace patchvet
