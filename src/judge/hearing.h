#pragma once

#include <string>
#include <vector>

#include "judge/baseline.h"
#include "judge/suite.h"

namespace patchvet {

// One version of the patched tree, run and held against the base.
struct Hearing {
  Results results;
  // Tests that should have passed and did not, each with why. A failure of the run that hit no
  // known test is here too, under its file's name or an empty id.
  Results::ById blocking;
  Ids flaky;
  Ids moved;  // Did not pass on the base either, under another id.
};

// Runs the tests with `changes`, and measures further until each failure has its blame: the base
// is asked about tests that it never reached, a new failure is run again, and a run that died in
// a test that was failing anyway is taken up after it.
absl::StatusOr<Hearing> Hear(Suite& suite, const std::string& stage, const ChangeSet& changes,
                             bool fail_fast, Baseline& baseline);

}  // namespace patchvet
