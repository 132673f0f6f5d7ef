// Whether a result that differs from the base's is the patch's doing, or chance.
#pragma once

#include <map>
#include <string>

#include "judge/sampler.h"

namespace patchvet {

struct Steadiness {
  enum class Kind {
    kPasses,       // The failure was that of a suite too long for its limits, on the base as well.
    kBroken,       // It fails every time, and the base passes steadily.
    kNewlyFlaky,   // It varies, and the base passes steadily.
    kNeverPasses,  // It varies on the base, and with the patch fails too often for that.
    kFlaky,        // It varies on the base too.
    kFailsOnBase,  // The base does not pass in the same company either.
    kOverloaded,   // Both sides now run into a limit, which the base has kept within.
  };

  Kind kind;
  Tally patch;
  Tally base;
};

using SteadinessById = std::map<std::string, Steadiness, std::less<>>;

// For tests that have passed on the base, and have not passed with the patch at least once.
absl::StatusOr<SteadinessById> Compare(Sampler& sampler, const Ids& ids, Sampler::Seeds seeds);

struct Repeats {
  std::map<std::string, Tally, std::less<>> unsteady;
  Ids need_the_suite;  // They pass in their place, and not alone.
};

// Runs `ids`, which have passed, twice more under other hash seeds. Beside that, each of `on_base`
// is run on the base as often as `base_need` says.
absl::StatusOr<Repeats> Repeat(Sampler& sampler, const Ids& ids, const Ids& on_base,
                               const std::function<Sampler::Need(const std::string&)>& base_need);

// The cost in seconds up to which an ordinary question gets more samples than the least.
double SamplingBudget(const Sampler& sampler);

// A test that fails half of the time gives so many failures on one side, and as many passes on the
// other, once in 16,000 verdicts.
inline constexpr int kSteadyRuns = 7;

}  // namespace patchvet
