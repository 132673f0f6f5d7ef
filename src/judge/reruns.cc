#include "judge/reruns.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/test_text.h"

namespace patchvet {
namespace {

using v1::TestStatus;

// Whether a result that differs from the base's is the patch's doing, or chance.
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

using Kind = Steadiness::Kind;
using Need = Sampler::Need;

constexpr int kLeastPatchRuns = 3;
constexpr int kLeastBaseRuns = 2;
constexpr int kSuspectRuns = 16;      // On each side, for a test that has failed on a base.
constexpr int kRareFailureRuns = 32;  // On the base, to see it fail as the patch now and then does.
constexpr size_t kFirstBatch = 20;
// A test that fails half of the time gives so many failures on one side, and as many passes on the
// other, once in 16,000 verdicts.
constexpr int kSteadyRuns = 7;

double SuiteSeconds(const Sampler& sampler) {
  return sampler.baseline().results().run().run().cpu_seconds();
}

// The cost in seconds up to which an ordinary question gets more samples than the least.
double SamplingBudget(const Sampler& sampler) {
  return sampler.suite().trial().fail_fast ? 0 : std::max(1.5, SuiteSeconds(sampler) / 4);
}

double BudgetInDoubt(const Sampler& sampler) { return std::max(15.0, 3 * SuiteSeconds(sampler)); }

class Sampling {
 public:
  Sampling(Sampler& sampler, Sampler::Seeds seeds) : sampler_(sampler), seeds_(seeds) {}

  absl::Status Decide(const Ids& ids, SteadinessById& decided) {
    RETURN_IF_ERROR(sampler_.Take(ids, Company::kAlone, Needs(Company::kEither, true), seeds_));
    Ids alone;
    Ids in_suite;
    for (const std::string& id : ids) {
      if (IsWhereBothOutgrowALimit(id)) {
        decided[id] = {Kind::kPasses, sampler_.WithPatch(id), sampler_.OnBase(id)};
      } else {
        (sampler_.CanSeparate(ids.size()) && MayNeedTheSuite(id) ? in_suite : alone).insert(id);
      }
    }
    RETURN_IF_ERROR(sampler_.Take(in_suite, Company::kSuite, Needs(Company::kSuite), seeds_));
    for (const std::string& id : in_suite) {
      decided[id] = Conclude(id, Company::kSuite);
      // Runs of the test alone are cheaper, and may yet show the base failing.
      if (decided[id].kind == Kind::kNewlyFlaky &&
          sampler_.OnBase(id, Company::kAlone).passes > 0) {
        alone.insert(id);
      }
    }
    RETURN_IF_ERROR(sampler_.Take(alone, Company::kAlone, Needs(Company::kEither), seeds_));
    for (const std::string& id : alone) decided[id] = Conclude(id, Company::kEither);
    return absl::OkStatus();
  }

 private:
  bool IsWhereBothOutgrowALimit(const std::string& id) const {
    const v1::TestResult& first = *sampler_.first().Find(id);
    return HitALimit(first) && first.exception().empty() &&
           sampler_.baseline().results().run().run().stopped_by() != v1::StoppedBy::NONE &&
           sampler_.WithPatch(id, Company::kAlone).passes >= kLeastPatchRuns - 1;
  }

  // What the tests before it leave behind may make it fail with the patch, or pass on the base.
  bool MayNeedTheSuite(const std::string& id) const {
    const Tally patch = sampler_.WithPatch(id, Company::kAlone);
    const Tally base = sampler_.OnBase(id, Company::kAlone);
    if (base.varies() && patch.passes > 0) return false;
    if (base.failed() > 0 && std::ranges::all_of(base.failures, HitALimit)) return false;
    return patch.failed() == 0 || (base.passes == 0 && !sampler_.baseline().IsAdmitted(id));
  }

  std::function<Need(const std::string&)> Needs(Company company, bool only_the_least = false) {
    return [=, this](const std::string& id) -> Need {
      const Tally patch = sampler_.WithPatch(id, company);
      const Tally base = sampler_.OnBase(id, company);
      // Passes of the base alone count toward the least, since a run of the suite is dear.
      const int base_runs =
          sampler_.baseline().IsAdmitted(id)
              ? kRareFailureRuns
              : std::max(base.runs, base.failed() == 0 ? sampler_.OnBase(id).passes : 0);
      const Need least{
          company == Company::kSuite && patch.passes > 0 ? 0 : kLeastPatchRuns - patch.runs,
          kLeastBaseRuns - base_runs};
      if (least.patch > 0 || least.base > 0 || only_the_least) return least;
      if (std::ranges::any_of(base.failures, HitALimit)) return {};
      if (patch.passes > 0) {
        if (base.failed() > 0) return {};
        return {0, kRareFailureRuns - base.runs, BudgetInDoubt(sampler_)};
      }
      if (base.passes == 0 && base.runs >= kLeastPatchRuns) return {};
      const bool is_suspect = base.failed() > 0 || sampler_.suite().history().HasFailedAtSamePlace(
                                                       id, patch.failures.front());
      const int runs = is_suspect ? kSuspectRuns : kSteadyRuns;
      return {HitALimit(patch.failures.front()) ? 0 : runs - patch.runs, runs - base.runs,
              is_suspect ? BudgetInDoubt(sampler_) : SamplingBudget(sampler_)};
    };
  }

  Steadiness Conclude(const std::string& id, Company company) const {
    Steadiness found{.patch = sampler_.WithPatch(id, company),
                     .base = sampler_.OnBase(id, company)};
    // It may have failed only alone.
    if (found.patch.failures.empty()) found.patch = sampler_.WithPatch(id);
    found.kind = KindOf(id, found.patch, found.base);
    return found;
  }

  Kind KindOf(const std::string& id, const Tally& patch, const Tally& base) const {
    if (patch.passes > 0) {
      const bool is_rare = 3 * patch.failed() <= patch.runs;
      const auto is_known = [&](const v1::TestResult& failure) {
        return sampler_.suite().history().HasSameFailureOnThisBase(id, failure);
      };
      return base.failed() > 0 || (is_rare && std::ranges::all_of(patch.failures, is_known))
                 ? Kind::kFlaky
                 : Kind::kNewlyFlaky;
    }
    if (base.failed() == 0) return Kind::kBroken;
    const auto is_like_the_patchs = [&](const v1::TestResult& failure) {
      return std::ranges::count(patch.failures, PlaceOf(failure), PlaceOf) > 0;
    };
    const int alike = static_cast<int>(std::ranges::count_if(base.failures, is_like_the_patchs));
    if (alike == 0 && base.passes >= 2 * base.failed()) return Kind::kBroken;
    if (std::ranges::any_of(base.failures, HitALimit)) return Kind::kOverloaded;
    if (base.passes == 0) return Kind::kFailsOnBase;
    const double rate = static_cast<double>(base.failed()) / (base.failed() + base.passes);
    return rate < 0.5 || std::pow(rate, patch.runs) < 0.01 ? Kind::kNeverPasses : Kind::kFlaky;
  }

  Sampler& sampler_;
  Sampler::Seeds seeds_;
};

// For tests that have passed on the base, and have not passed with the patch at least once.
absl::StatusOr<SteadinessById> Compare(Sampler& sampler, const Ids& ids, Sampler::Seeds seeds) {
  const Results& base = sampler.baseline().results();
  std::vector<std::string> by_time(ids.begin(), ids.end());
  std::ranges::sort(by_time, {}, [&](const auto& id) { return base.Find(id)->seconds(); });
  const auto middle = by_time.begin() + static_cast<int>(std::min(ids.size(), kFirstBatch));
  Sampling sampling(sampler, seeds);
  SteadinessById decided;
  RETURN_IF_ERROR(sampling.Decide({by_time.begin(), middle}, decided));

  // Once the patch is known to be at fault, the base need not run all that it breaks.
  Ids rest(middle, by_time.end());
  const auto is_broken = [](const auto& test) { return test.second.kind == Kind::kBroken; };
  if (std::ranges::any_of(decided, is_broken)) {
    RETURN_IF_ERROR(sampler.Take(rest, Company::kAlone, [&](const std::string& id) {
      return Need{.patch = kLeastPatchRuns - sampler.WithPatch(id).runs};
    }));
    std::erase_if(rest, [&](const std::string& id) {
      const Tally patch = sampler.WithPatch(id);
      if (patch.passes == 0) decided[id] = {Kind::kBroken, patch};
      return patch.passes == 0;
    });
  }
  RETURN_IF_ERROR(sampling.Decide(rest, decided));
  return decided;
}

struct Repeats {
  std::map<std::string, Tally, std::less<>> unsteady;
  Ids need_the_suite;  // They pass in their place, and not alone.
};

// Runs `ids`, which have passed, twice more under other hash seeds. Beside that, each of `on_base`
// is run on the base as often as `base_need` says.
absl::StatusOr<Repeats> Repeat(Sampler& sampler, const Ids& ids, const Ids& on_base,
                               const std::function<Need(const std::string&)>& base_need) {
  Ids all = ids;
  all.insert(on_base.begin(), on_base.end());
  const bool can_separate = sampler.CanSeparate(1);
  const auto need_alone = [&](const std::string& id) {
    Need need = on_base.contains(id) ? base_need(id) : Need();
    if (!ids.contains(id)) return need;
    // A third run, under the first one's seed, tells whether the seed or the company is missed.
    const Tally alone = sampler.WithPatch(id, Company::kAlone);
    const bool is_open =
        alone.passes < kHashSeeds - 1 && !alone.varies() && (can_separate || alone.failed() == 0);
    need.patch = alone.runs < kHashSeeds - 1
                     ? kHashSeeds - 1 - alone.runs
                     : static_cast<int>(is_open) * (kHashSeeds - alone.runs);
    if (need.patch > 0) need.budget = Need().budget;
    return need;
  };
  RETURN_IF_ERROR(sampler.Take(all, Company::kAlone, need_alone, Sampler::Seeds::kOthersFirst));

  Repeats repeats;
  for (const std::string& id : ids) {
    if (can_separate && sampler.WithPatch(id, Company::kAlone).passes == 0) {
      repeats.need_the_suite.insert(id);
    }
  }
  const auto need_in_suite = [&](const std::string& id) {
    const Tally tally = sampler.WithPatch(id, Company::kSuite);
    return Need{.patch = tally.failed() > 0 ? 0 : kHashSeeds - tally.runs};
  };
  RETURN_IF_ERROR(sampler.Take(repeats.need_the_suite, Company::kSuite, need_in_suite,
                               Sampler::Seeds::kOthersFirst));
  for (const std::string& id : ids) {
    Tally tally = sampler.WithPatch(
        id, repeats.need_the_suite.contains(id) ? Company::kSuite : Company::kEither);
    if (tally.failed() > 0) repeats.unsteady[id] = std::move(tally);
  }
  // Only a base that never passes shows that the patch has half mended a test.
  const auto need_on_base = [&](const std::string& id) {
    const Tally base = sampler.OnBase(id);
    const bool is_open = repeats.unsteady.contains(id) && base.passes == 0 &&
                         std::ranges::none_of(base.failures, HitALimit);
    return Need{0, is_open ? kSuspectRuns - base.runs : 0, BudgetInDoubt(sampler)};
  };
  RETURN_IF_ERROR(
      sampler.Take(on_base, Company::kAlone, need_on_base, Sampler::Seeds::kOthersFirst));
  return repeats;
}

}  // namespace

void Reruns::StartLikelyRepeats() {
  constexpr size_t kMost = 20;
  Ids ids;
  Ids on_base;
  for (const auto& [id, result] : base_.tests()) {
    const bool is_likely = (Fails(result) && suite_.history().WasFixed(id)) ||
                           base_.AnyCovers(suite_.selection().required, id);
    if (!is_likely) continue;
    if (IsDeath(result) || ids.size() == kMost) return;
    ids.insert(id);
    if (Fails(result)) on_base.insert(id);
  }
  sampler_.StartEarly(ids, on_base);
}

absl::Status Reruns::CompareWithBase(const Ids& ids, Sampler::Seeds seeds) {
  compared_.insert(ids.begin(), ids.end());
  ASSIGN_OR_RETURN(const SteadinessById decided, Compare(sampler_, ids, seeds));
  for (const auto& [id, found] : decided) {
    const v1::TestResult& failure = found.patch.failures.front();
    const bool varies = found.kind == Kind::kNewlyFlaky || found.kind == Kind::kNeverPasses ||
                        found.kind == Kind::kFlaky;
    if (varies) comparison_.flaky.insert(id);
    if (found.kind == Kind::kFailsOnBase) baseline_.Replace(found.base.failures.front());
    // A test that is required to pass is not the patch's fault while the base varies as much.
    const bool is_to_blame = found.patch.passes == 0 || found.kind == Kind::kNewlyFlaky;
    if (found.kind == Kind::kOverloaded) {
      comparison_.overloaded.insert(id);
    } else if (found.kind == Kind::kBroken || (is_to_blame && IsRequired(id))) {
      comparison_.Block(id, failure);
    } else if (varies && (found.kind != Kind::kFlaky || IsRequired(id))) {
      NoteFlaky(id, found.patch, &found.base);
    }
    if (found.patch.passes > 0 && !comparison_.blocking.contains(id)) {
      comparison_.results.Replace(found.patch.pass);
    }
  }
  return absl::OkStatus();
}

absl::Status Reruns::BlameUnfixed(const Ids& ids) {
  // Such a test that fails half of the time rejects a patch once in 2,000 verdicts.
  constexpr int kBaseRuns = 10;
  BaseHistory& history = suite_.history();
  RETURN_IF_ERROR(sampler_.Take(ids, Company::kAlone, [&](const std::string& id) -> Need {
    const Tally seen = baseline_.Seen(id);
    if (seen.passes > 0 || std::ranges::any_of(seen.failures, IsDeath) ||
        history.FailsSteadily(id, *base_.Find(id))) {
      return {};
    }
    return {0, kBaseRuns - seen.runs, SamplingBudget(sampler_)};
  }));
  Ids varying;
  for (const std::string& id : ids) {
    const Tally seen = baseline_.Seen(id);
    if (seen.passes > 0) {
      varying.insert(id);
      continue;
    }
    if (seen.runs > 1) history.AddSteadyFailure(id, *base_.Find(id));
    comparison_.Block(id, *comparison_.results.Find(id));
  }
  history.Save();
  return CompareWithBase(varying, Sampler::Seeds::kSame);
}

void Reruns::NoteFlaky(const std::string& id, const Tally& patch, const Tally* base) {
  const auto rate = [](const Tally& tally) {
    return fmt::format("{} of {} runs", tally.failed(), tally.failed() + tally.passes);
  };
  comparison_.concerns.push_back(
      {"test-flaky", id,
       fmt::format("{} failed in {} with the patch{}: {}", id, rate(patch),
                   base != nullptr ? fmt::format(", and in {} without it", rate(*base))
                                   : ", which differ in their hash seeds",
                   Abbreviate(Summary(patch.failures.front()), 600))});
}

bool Reruns::IsAddedOrChanged(const std::string& id) const {
  const FileChange* change = FindChange(plan_.changes, comparison_.results.FileOf(id));
  return base_.Find(id) == nullptr || (change != nullptr && ChangesTest(*change, id));
}

absl::Status Reruns::RepeatDecidingTests(bool is_rejected) {
  Ids deciding;
  Ids fixed;
  for (const auto& [id, result] : comparison_.results.tests()) {
    if (!Passes(result) || compared_.contains(id)) continue;
    const v1::TestResult* before = base_.Find(id);
    const bool is_old_news = plan_.under_the_base != nullptr &&
                             plan_.under_the_base->results.StatusOf(id) == TestStatus::PASSED;
    const bool differs = before != nullptr && RanWithoutPassing(*before) && !is_old_news;
    if (differs) fixed.insert(id);
    if (differs || (!is_old_news && IsRequired(id)) || IsAddedOrChanged(id)) deciding.insert(id);
  }
  // A hang would wait out the whole time limit among the other reruns.
  Ids deaths = fixed;
  std::erase_if(deaths, [&](const std::string& id) { return !IsDeath(*base_.Find(id)); });
  RETURN_IF_ERROR(baseline_.Confirm(deaths, suite_.Patience(comparison_.results, deaths)));
  std::erase_if(fixed, [&](const std::string& id) { return Passes(*base_.Find(id)); });
  if (is_rejected) deciding.clear();
  const auto base_need = [&](const std::string& id) -> Need {
    const Tally seen = baseline_.Seen(id);
    if (seen.passes > 0 || std::ranges::any_of(seen.failures, HitALimit)) return {};
    if (baseline_.Seen(id, Company::kAlone).runs == 0) return {.base = 1};
    // What passes only as the patch has it goes to review, unless it does so by chance.
    const bool is_doubtful = plan_.under_the_base != nullptr || suite_.history().WasUnsteady(id);
    return {0, is_doubtful ? kSteadyRuns - seen.runs : 0, SamplingBudget(sampler_)};
  };
  ASSIGN_OR_RETURN(Repeats repeats, Repeat(sampler_, deciding, fixed, base_need));
  RETURN_IF_ERROR(baseline_.Confirm(fixed));
  comparison_.need_the_suite = std::move(repeats.need_the_suite);
  for (const std::string& id : fixed) {
    if (baseline_.Seen(id).passes > 0) comparison_.flaky.insert(id);
    suite_.history().AddFixed(id);
  }
  suite_.history().Save();
  Ids passing_on_base;
  for (const auto& [id, tally] : repeats.unsteady) {
    comparison_.flaky.insert(id);
    if (base_.StatusOf(id) == TestStatus::PASSED || baseline_.Seen(id).passes > 0) {
      passing_on_base.insert(id);
    } else if (IsRequired(id)) {
      v1::TestResult failure = tally.failures.front();
      failure.mutable_message()->append(
          fmt::format("\nIt passed in {} of {} runs, which differ in their hash seeds.",
                      tally.passes, tally.passes + tally.failed()));
      comparison_.Block(id, failure);
    } else {
      NoteFlaky(id, tally, nullptr);
    }
  }
  return CompareWithBase(passing_on_base, Sampler::Seeds::kOthersFirst);
}

bool Reruns::IsRequired(const std::string& id) const {
  const std::vector<std::string>& required = suite_.selection().required;
  const Results& side = comparison_.results.Has(id) ? comparison_.results : base_;
  // A given test that this host skips is weighed as a new one of the patch's is.
  return side.AnyCovers(required, id) ||
         (IsGiven(suite_.trial(), side, id) && base_.StatusOf(id) != TestStatus::SKIPPED &&
          (base_.Has(id) || side.StatusOf(id) != TestStatus::SKIPPED));
}

}  // namespace patchvet
