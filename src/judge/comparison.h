#pragma once

#include <string>
#include <vector>

#include "judge/baseline.h"
#include "judge/step_downs.h"
#include "judge/suite.h"

namespace patchvet {

// One version of the patched tree, run and held against the base.
struct Comparison {
  void Block(const std::string& id, const v1::TestResult& why) { (blocking[id] = why).set_id(id); }

  Results results;
  // Tests that should have passed and did not, each with why. A failure of the run that hit no
  // known test is here too, under its file's name or an empty id.
  Results::ById blocking;
  std::vector<Concern> concerns;
  Ids flaky;
  Renamed moved;       // Did not pass on the base either, under another id.
  Ids given;           // Of `blocking`, those that the caller's test patch adds or changes.
  Ids need_the_suite;  // They pass in their place, and not alone.
  Ids overloaded;      // They passed on the base, and now run into a limit on both sides.
};

struct ComparisonPlan {
  std::string stage;
  const ChangeSet& changes;
  bool fail_fast = false;
  bool is_last = true;  // Else the patch is also run as it stands, which may excuse a failure.
  const Comparison* under_the_base = nullptr;  // Set for that second run.
};

// Runs the tests, and measures further until each result has its cause: the base is asked about
// tests that it never reached, a result that differs is sampled on both sides, and a run that died
// in a test that was failing anyway is taken up after it.
absl::StatusOr<Comparison> RunComparison(Suite& suite, const ComparisonPlan& plan,
                                         Baseline& baseline);

}  // namespace patchvet
