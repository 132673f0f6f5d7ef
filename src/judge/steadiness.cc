#include "judge/steadiness.h"

#include <algorithm>
#include <cmath>

#include "judge/failures.h"

namespace patchvet {
namespace {

using Kind = Steadiness::Kind;
using Need = Sampler::Need;

constexpr int kLeastPatchRuns = 3;
constexpr int kLeastBaseRuns = 2;
constexpr int kSuspectRuns = 16;      // On each side, for a test that has failed on a base.
constexpr int kRareFailureRuns = 32;  // On the base, to see it fail as the patch now and then does.
constexpr size_t kFirstBatch = 20;

double SuiteSeconds(const Sampler& sampler) {
  return sampler.baseline().results().run().run().cpu_seconds();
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

}  // namespace

double SamplingBudget(const Sampler& sampler) {
  return sampler.suite().trial().fail_fast ? 0 : std::max(1.5, SuiteSeconds(sampler) / 4);
}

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

}  // namespace patchvet
