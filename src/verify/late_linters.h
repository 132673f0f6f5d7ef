#pragma once

#include <functional>
#include <stop_token>
#include <thread>

#include "gates/gate_set.h"
#include "job/job.h"
#include "verify/review_policy.h"

namespace patchvet {

// Runs the linters beside the tests. The verdict is the one that running them first would give.
class LateLinters {
 public:
  // Not where a gate or linter of the user's may be there to keep code from running, nor where a
  // run can leave a trace outside its sandbox.
  static bool Suit(const Job& job);

  // `gated` is the verdict so far, and ends with the findings and stages of `others`. What the
  // other arguments refer to must outlive this object.
  LateLinters(const Job& job, const GateSet::Patch& patch, const ReviewPolicy& policy,
              GateSet::Report others, v1::Verdict gated);

  // The job for the tests. It is cancelled when the linters leave no use for them.
  const Job& tests_job() const { return tests_job_; }

  struct Outcome {
    int findings = 0;
    bool tests_count = false;  // If not, all that they added to the verdict has been taken out.
  };

  // Waits, and puts the linters' findings and stage in their places.
  absl::StatusOr<Outcome> Finish(v1::Verdict& verdict);

 private:
  std::stop_source stop_tests_;
  std::stop_callback<std::function<void()>> pass_on_;
  Job tests_job_;
  const GateSet::Report others_;
  v1::Verdict gated_;
  absl::StatusOr<v1::Verdict> linted_;  // Only their findings and their stage.
  std::jthread thread_;
};

}  // namespace patchvet
