#include "judge/baseline.h"

#include <algorithm>

#include "base/path.h"
#include "judge/failures.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

absl::Status Contradicted() { return absl::AbortedError("the base's results have changed"); }

// A limit that a passing test now runs into says that the machine is busy, and nothing of the test.
bool Contradicts(const v1::TestResult& now, const v1::TestResult& before) {
  if (now.status() == TestStatus::NOT_RUN || before.status() == TestStatus::NOT_RUN) return false;
  return Passes(before) ? !Passes(now) && !HitALimit(now) : PlaceOf(now) != PlaceOf(before);
}

}  // namespace

absl::StatusOr<Baseline> Baseline::Measure(Suite& suite) {
  Baseline baseline(suite);
  RETURN_IF_ERROR(baseline.Load());
  return baseline;
}

Baseline Baseline::NarrowedTo(Suite& suite) const {
  Baseline narrowed(suite);
  narrowed.results_ = results_;
  narrowed.results_.Restrict(suite.selection());
  return narrowed;
}

absl::Status Baseline::Load() {
  // The usual run mostly has the required tests, and then serves every request.
  Suite::Run run{.stage = "base",
                 .selection = suite_.DefaultSelection(),
                 .keep_build_output = true,
                 .canary = true};
  ASSIGN_OR_RETURN(results_, suite_.RecallOrMeasure(run));
  const auto was_left_out = [&](const std::string& pattern) {
    const std::string file = pattern.substr(0, pattern.find("::"));
    return file.starts_with('/') &&
           trial_.environment.base.Mode(RelativePath(file, trial_.environment.root)) &&
           !results_.HasAnyOf(file) && results_.ProblemFor(file) == nullptr;
  };
  if (run.selection->only.empty() && trial_.runner.CanSelect() &&
      std::ranges::any_of(suite_.selection().required, was_left_out)) {
    run.selection.reset();
    ASSIGN_OR_RETURN(results_, suite_.RecallOrMeasure(run));
  }

  is_fresh_ = !suite_.HasRecalled();

  // The test that was running when a long suite ran out of time or memory may be a healthy one.
  const v1::RunResult& ending = results_.run().run();
  const bool was_stopped = ending.stopped_by() != v1::StoppedBy::NONE;
  const bool was_cut_short =
      ending.stopped_by() == v1::StoppedBy::TIMEOUT &&
      std::chrono::duration<double>(ending.seconds()) < 0.9 * trial_.environment.policy.limits.wall;
  for (const auto& [id, result] : results_.tests()) {
    if (is_fresh_ && Fails(result)) suite_.history().AddFailure(id, result);
    const bool hung = result.failure() == Failure::TIMEOUT &&
                      (was_cut_short || result.seconds() > ending.seconds() / 2);
    if (!HitALimit(result) || hung || !was_stopped || results_.tests().size() == 1) continue;
    ASSIGN_OR_RETURN(const Results alone,
                     suite_.Measure({.stage = "base", .selection = Selection{.exact = {id}}}));
    outgrew_a_limit_ = alone.StatusOf(id) == TestStatus::PASSED;
    if (outgrew_a_limit_) results_.Replace(*alone.Find(id));
    samples_.Add(id, alone.Find(id), Company::kAlone);
  }
  suite_.history().Save();
  return absl::OkStatus();
}

// A run that died outside the tests, as in a build on a busy machine, says nothing of any one.
const v1::TestResult* Baseline::FirstResult(const std::string& id) const {
  const v1::TestResult* result = results_.Find(id);
  return result != nullptr && !results_.Has(id) && IsDeath(*result) ? nullptr : result;
}

Tally Baseline::Seen(const std::string& id, Company company) const {
  if (samples_.Has(id) || !is_fresh_) return samples_.Of(id, company);
  Samples first;
  first.Add(id, FirstResult(id), Company::kSuite);
  return first.Of(id, company);
}

absl::Status Baseline::Observe(const Results& run, const Ids& ids, Company company) {
  BaseHistory& history = suite_.history();
  bool contradicted = false;
  for (const std::string& id : ids) {
    const v1::TestResult* before = results_.Find(id);
    const v1::TestResult* now = run.Find(id);
    if (is_fresh_ && !samples_.Has(id)) samples_.Add(id, FirstResult(id), Company::kSuite);
    samples_.Add(id, now, company);
    if (now == nullptr || now->status() == TestStatus::NOT_RUN) continue;
    if (Fails(*now)) history.AddFailure(id, *now);
    if (before == nullptr || !Contradicts(*now, *before)) continue;
    if (Passes(*now) != Passes(*before)) history.AddUnsteady(id);
    contradicted = true;
  }
  history.Save();
  return contradicted && !is_fresh_ ? Contradicted() : absl::OkStatus();
}

absl::Status Baseline::Run(Ids ids, std::optional<std::chrono::milliseconds> timeout) {
  for (ResumeBudget budget; !ids.empty() && budget.Remains();) {
    ASSIGN_OR_RETURN(
        const Results later,
        suite_.Measure({.stage = "base rerun", .selection = Exactly(ids), .timeout = timeout}));
    budget.Spend(later);
    RETURN_IF_ERROR(Observe(later, ids, Company::kAlone));
    results_.Continue(later);
    const auto has_run = [&](const std::string& id) {
      return later.StatusOf(id) != TestStatus::NOT_RUN;
    };
    if (std::erase_if(ids, has_run) == 0 || (!later.Died() && later.Unreached().empty())) break;
  }
  return absl::OkStatus();
}

absl::Status Baseline::Confirm(Ids ids, std::optional<std::chrono::milliseconds> timeout) {
  std::erase_if(ids, [&](const std::string& id) {
    const Tally seen = Seen(id);
    return seen.passes + seen.failed() > 0;
  });
  return Run(std::move(ids), timeout);
}

absl::Status Baseline::ConfirmFailures() {
  RETURN_IF_ERROR(ConfirmProblems(nullptr));
  Ids failed;
  for (const auto& [id, result] : results_.tests()) {
    if (result.status() == TestStatus::FAILED) failed.insert(id);
  }
  return Confirm(std::move(failed));
}

absl::Status Baseline::LearnAbout(const Results& patched) {
  if (outgrew_a_limit_ && !is_fresh_ && !patched.Died()) return Contradicted();
  RETURN_IF_ERROR(ConfirmProblems(&patched));
  Ids unsure;
  for (const auto& [id, before] : results_.tests()) {
    if (Passes(before) || samples_.Has(id)) continue;
    const v1::TestResult* now = patched.Find(id);
    // One that the patch's run has yet to reach can wait.
    if (now != nullptr && !RanWithoutPassing(*now)) continue;
    const bool is_lost = now == nullptr && before.status() != TestStatus::SKIPPED;
    if (is_lost || (now != nullptr && !IsSameFailure(before, *now))) unsure.insert(id);
  }
  // Some runners name a test only as they reach it, so one that seems new may be behind the base's
  // hang or crash.
  const bool may_lack_names = results_.Died() && trial_.runner.CanSelect();
  for (const auto& [id, now] : patched.tests()) {
    if (!RanWithoutPassing(now) || results_.Has(id) || samples_.Has(id)) continue;
    if (may_lack_names || results_.Find(id) != nullptr) unsure.insert(id);
  }
  RETURN_IF_ERROR(Confirm(std::move(unsure)));
  RETURN_IF_ERROR(RunWithoutGivenTests(patched));
  return RerunOtherFailures(patched);
}

// A file that does not load on the base but does with the patch is left to the runs of its tests.
absl::Status Baseline::ConfirmProblems(const Results* patched) {
  const auto is_doubtful = [&](const v1::TestResult& problem) {
    if (patched == nullptr) return problem.status() == TestStatus::FAILED;
    const auto& now = patched->run().problems();
    const auto twin = std::ranges::find(now, problem.id(), &v1::TestResult::id);
    return twin != now.end() ? !IsSameFailure(problem, *twin)
                             : problem.id().empty() || IsDeath(problem);
  };
  const auto& problems = results_.run().problems();
  if (!suite_.HasRecalled() || problems_confirmed_ || std::ranges::none_of(problems, is_doubtful)) {
    return absl::OkStatus();
  }
  problems_confirmed_ = true;
  Suite::Run run{.stage = "base rerun"};
  Ids ids;
  if (patched != nullptr) {
    for (const auto& [id, result] : patched->tests()) ids.insert(id);
    const bool ended_well = !patched->Died() && patched->run().problems().empty();
    if (ended_well && !trial_.fail_fast) run.timeout = suite_.Patience(*patched, ids);
  }
  ASSIGN_OR_RETURN(const Results again, suite_.Measure(run));
  const auto is_still_there = [&](const v1::TestResult& problem) {
    return std::ranges::any_of(again.run().problems(), [&](const v1::TestResult& now) {
      return now.id() == problem.id() && PlaceOf(now) == PlaceOf(problem);
    });
  };
  if (!std::ranges::all_of(problems, is_still_there)) return Contradicted();
  return Observe(again, ids, Company::kSuite);
}

absl::StatusOr<Results::ById> Baseline::PassingBehindGivenTests(const Results& patched) {
  const auto on_both_sides = [&](const v1::TestResult& problem) {
    return problem.status() == TestStatus::FAILED && results_.HasProblemLike(problem);
  };
  Results::ById older;
  if (trial_.undo_given_tests.empty() ||
      std::ranges::none_of(patched.run().problems(), on_both_sides)) {
    return older;
  }
  ASSIGN_OR_RETURN(const Results original,
                   suite_.Measure({.stage = "base without the given tests",
                                   .changes = &trial_.undo_given_tests,
                                   .selection = suite_.DefaultSelection()}));
  for (const auto& [id, result] : original.tests()) {
    if (result.status() == TestStatus::PASSED && !results_.Has(id) && !patched.Has(id) &&
        patched.StatusOf(id) == TestStatus::FAILED) {
      older[id] = result;
    }
  }
  return older;
}

void Baseline::Admit(const v1::TestResult& result) {
  results_.Replace(result);
  admitted_.insert(result.id());
}

// A given test that imports what the patch is to add keeps its whole file from loading on the
// base. That must not excuse the file's older tests.
absl::Status Baseline::RunWithoutGivenTests(const Results& patched) {
  Ids hidden;
  for (const auto& [id, result] : patched.tests()) {
    if (RanWithoutPassing(result) && !results_.Has(id) &&
        results_.StatusOf(id) == TestStatus::FAILED) {
      hidden.insert(id);
    }
  }
  if (hidden.empty() || trial_.undo_given_tests.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Results original, suite_.Measure({.stage = "base without the given tests",
                                                           .changes = &trial_.undo_given_tests,
                                                           .selection = Exactly(hidden)}));
  for (const std::string& id : hidden) {
    if (original.StatusOf(id) == TestStatus::PASSED) Admit(*original.Find(id));
  }
  return absl::OkStatus();
}

// A failure on the base that was mere chance must not excuse a different one.
absl::Status Baseline::RerunOtherFailures(const Results& patched) {
  Ids differing;
  for (const auto& [id, before] : results_.tests()) {
    const v1::TestResult* now = patched.Find(id);
    if (before.status() != TestStatus::FAILED || HitALimit(before) || now == nullptr ||
        !RanWithoutPassing(*now) || SignatureOf(before) == SignatureOf(*now)) {
      continue;
    }
    if (Seen(id, Company::kAlone).runs == 0) differing.insert(id);
  }
  RETURN_IF_ERROR(Run(differing));
  for (const std::string& id : differing) {
    if (const Tally seen = Seen(id); seen.passes > 0) results_.Replace(seen.pass);
  }
  return absl::OkStatus();
}

}  // namespace patchvet
