#pragma once

#include "judge/comparison.h"
#include "judge/sampler.h"

namespace patchvet {

// Reruns the tests on which a comparison turns, and writes into it what that shows.
class Reruns {
 public:
  Reruns(const ComparisonPlan& plan, Sampler& sampler, Comparison& comparison)
      : plan_(plan),
        sampler_(sampler),
        comparison_(comparison),
        suite_(sampler.suite()),
        baseline_(sampler.baseline()),
        base_(baseline_.results()) {}

  // To go beside the first run, on cores that would be idle.
  void StartLikelyRepeats();

  // For tests that have passed on the base, and have not passed with the patch.
  absl::Status CompareWithBase(const Ids& ids, Sampler::Seeds seeds);
  // For required tests that have failed on both sides: blocks those that the base never passes.
  absl::Status BlameUnfixed(const Ids& ids);
  bool HasCompared(const std::string& id) const { return compared_.contains(id); }

  // Fixed, required, added and changed tests must pass three times, unless the patch is rejected
  // anyway. Fixed ones must fail afresh on the base.
  absl::Status RepeatDecidingTests(bool is_rejected);

  // Named by the caller, or given.
  bool IsRequired(const std::string& id) const;

 private:
  void NoteFlaky(const std::string& id, const Tally& patch, const Tally* base);
  bool IsAddedOrChanged(const std::string& id) const;

  const ComparisonPlan& plan_;
  Sampler& sampler_;
  Comparison& comparison_;
  Suite& suite_;
  Baseline& baseline_;
  const Results& base_;
  Ids compared_;
};

}  // namespace patchvet
