#include "judge/reruns.h"

#include <algorithm>

#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/steadiness.h"
#include "judge/test_text.h"

namespace patchvet {

using v1::TestStatus;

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
  using Kind = Steadiness::Kind;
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
  RETURN_IF_ERROR(sampler_.Take(ids, Company::kAlone, [&](const std::string& id) -> Sampler::Need {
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
  RETURN_IF_ERROR(ConfirmDeaths(fixed));
  std::erase_if(fixed, [&](const std::string& id) { return Passes(*base_.Find(id)); });
  if (is_rejected) deciding.clear();
  const auto base_need = [&](const std::string& id) -> Sampler::Need {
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

// A hang would wait out the whole time limit among the other reruns.
absl::Status Reruns::ConfirmDeaths(Ids ids) {
  std::erase_if(ids, [&](const std::string& id) { return !IsDeath(*base_.Find(id)); });
  return baseline_.Confirm(ids, suite_.Patience(comparison_.results, ids));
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
