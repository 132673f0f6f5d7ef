#pragma once

#include "judge/samples.h"
#include "judge/suite.h"

namespace patchvet {

// What is known of the base's tests. A cached failure excuses only the same failure. Any other
// cached result is measured afresh before it excuses, blames or proves anything.
//
// A method returns Aborted where a fresh result contradicts one from the cache, or from a run of
// more tests than are now selected. Nothing that rests on this object then holds.
class Baseline {
 public:
  static absl::StatusOr<Baseline> Measure(Suite& suite);

  // For a suite that Suite::Narrowed has made of this one's.
  Baseline NarrowedTo(Suite& suite) const;

  const Results& results() const { return results_; }

  // Makes sure of the base's result for each test that does not pass in `patched`.
  absl::Status LearnAbout(const Results& patched);

  // Makes sure of the base's failures, for where they stand in for a run of the patch.
  absl::Status ConfirmFailures();

  // Runs those of `ids` that have no result from this verdict.
  absl::Status Confirm(Ids ids, std::optional<std::chrono::milliseconds> timeout = {});

  // Takes in a further run of the base.
  absl::Status Observe(const Results& run, const Ids& ids, Company company);

  // The results from this verdict only.
  Tally Seen(const std::string& id, Company company = Company::kEither) const;

  void Replace(const v1::TestResult& result) { results_.Replace(result); }

  // The tests that pass without the given ones, which keep them from loading on both sides.
  absl::StatusOr<Results::ById> PassingBehindGivenTests(const Results& patched);

  // Counts one of those as the base's own. It cannot be run on the base as it is.
  void Admit(const v1::TestResult& result);
  bool IsAdmitted(const std::string& id) const { return admitted_.contains(id); }

 private:
  explicit Baseline(Suite& suite) : trial_(suite.trial()), suite_(suite) {}

  absl::Status Load();
  const v1::TestResult* FirstResult(const std::string& id) const;
  absl::Status Run(Ids ids, std::optional<std::chrono::milliseconds> timeout = {});
  absl::Status ConfirmProblems(const Results* patched);
  absl::Status RunWithoutGivenTests(const Results& patched);
  absl::Status RerunOtherFailures(const Results& patched);

  const Trial& trial_;
  Suite& suite_;
  Results results_;
  bool is_fresh_ = false;         // `results_` is from this verdict, and from this very selection.
  bool outgrew_a_limit_ = false;  // In a test that passes alone.
  bool problems_confirmed_ = false;
  Samples samples_;
  Ids admitted_;
};

}  // namespace patchvet
