// One line of attempts: generate, judge, and feed back.
#pragma once

#include <string>
#include <vector>

#include "solve/frozen_tests.h"

namespace patchvet::solve {

// What all candidates share.
struct SolveContext {
  const Plan& plan;
  const Prompts& prompts;
  const Verifier& verifier;
  const FrozenTests& tests;
  ModelClient& model;
  VerdictCache& verdicts;
  std::string enforced_intent;
  OnProgress on_progress;
};

struct Candidate {
  struct Try {
    void Take(Verification result) {
      *attempt.mutable_verdict() = std::move(result.verdict);
      found_no_tests = result.found_no_tests;
    }

    v1::Attempt attempt;
    ChangeSet changes;  // With the frozen tests. Empty if the reply held no edit.
    bool found_no_tests = false;
  };

  std::vector<Try> tries;
  std::string ending;  // Why it stopped without a patch that stands.
  absl::Status error;  // From the model or the verifier.
};

Candidate RunCandidate(const SolveContext& context, uint32_t number);

}  // namespace patchvet::solve
