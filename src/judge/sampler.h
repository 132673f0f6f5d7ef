#pragma once

#include <functional>
#include <limits>
#include <string>

#include "judge/baseline.h"

namespace patchvet {

// Runs tests again, on one version of the patched tree and on the base.
class Sampler {
 public:
  // How many more runs a test needs on each side.
  struct Need {
    int patch = 0;
    int base = 0;
    // It does without them once the runs of this call have cost so many seconds.
    double budget = std::numeric_limits<double>::infinity();
  };

  enum class Seeds { kSame, kOthersFirst };

  // `first` is what the run of all the tests gave with `changes`.
  Sampler(Suite& suite, Baseline& baseline, const ChangeSet& changes, const Results& first)
      : suite_(suite), baseline_(baseline), changes_(changes), first_(first) {}

  // Runs each of `ids` until it needs no more.
  absl::Status Take(const Ids& ids, Company company,
                    const std::function<Need(const std::string&)>& need_of,
                    Seeds seeds = Seeds::kSame);

  // Starts the runs that Repeat will want if `ids` pass, of which `on_base` fail on the base.
  void StartEarly(const Ids& ids, const Ids& on_base);

  Tally WithPatch(const std::string& id, Company company = Company::kEither) const;
  Tally OnBase(const std::string& id, Company company = Company::kEither) const {
    return baseline_.Seen(id, company);
  }

  // False where running so many tests alone is no different from running all.
  bool CanSeparate(size_t tests) const;

  Suite& suite() const { return suite_; }
  Baseline& baseline() const { return baseline_; }
  const ChangeSet& changes() const { return changes_; }
  const Results& first() const { return first_; }

 private:
  Suite::Run RunOf(bool of_patch, const Ids& ids, Company company, int seed) const;
  void Observe(const Results& run, const Ids& ids, Company company);

  Suite& suite_;
  Baseline& baseline_;
  const ChangeSet& changes_;
  const Results& first_;
  Samples samples_;
  Suite::EarlyRuns early_;
};

}  // namespace patchvet
