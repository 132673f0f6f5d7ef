#include "judge/judge.h"

#include <algorithm>
#include <utility>

#include "base/path.h"
#include "base/trees.h"
#include "evidence/strength.h"
#include "judge/assessment.h"
#include "judge/comparison.h"
#include "judge/execution.h"
#include "judge/failures.h"
#include "judge/fix_origin.h"
#include "judge/given_tests.h"
#include "judge/patterns.h"
#include "judge/split_patch.h"
#include "judge/subsets.h"
#include "judge/task_examples.h"
#include "judge/test_text.h"

namespace patchvet {
namespace {

using v1::TestStatus;

// `whole_suite` is the one that the caller named tests of; `suite` may be a part of it.
struct Sides {
  const Suite& whole_suite;
  const Results& whole_base;
  Suite& suite;
  Baseline& baseline;
};

absl::StatusOr<Ids> FailingWithoutSource(Suite& suite, const SplitPatch& patch,
                                         const Comparison& whole, Ids ids) {
  if (ids.empty()) return ids;
  Suite::Run run{.stage = "proof", .changes = &patch.tests, .selection = Exactly(ids)};
  const auto needs_the_suite = [&](const auto& id) { return whole.need_the_suite.contains(id); };
  Ids running = ids;
  if (std::ranges::any_of(ids, needs_the_suite)) {
    run.selection.reset();
    running.insert(whole.results.order().begin(), whole.results.order().end());
  }
  run.timeout = suite.Patience(whole.results, running);
  ASSIGN_OR_RETURN(const Results without, suite.Measure(run));
  std::erase_if(ids, [&](const std::string& id) {
    return without.Find(id) == nullptr || !Fails(*without.Find(id));
  });
  return ids;
}

// The tests that the patch adds or changes, that pass in `whole`, and that fail without its source.
absl::StatusOr<Ids> FindProvingTests(Suite& suite, const SplitPatch& patch, const Results& base,
                                     const Comparison& whole) {
  if (patch.source.empty() || patch.tests.empty()) return Ids();
  Ids own;
  Ids beside;
  for (const auto& [id, result] : whole.results.tests()) {
    if (!Passes(result) || whole.flaky.contains(id)) continue;
    const std::string file = whole.results.FileOf(id);
    const FileChange* change = FindChange(patch.tests, file);
    if (change == nullptr && !file.empty() && base.Has(id)) continue;
    const bool is_own = !base.Has(id) || (change != nullptr && ChangesTest(*change, id));
    (is_own ? own : beside).insert(id);
  }
  ASSIGN_OR_RETURN(Ids proving, FailingWithoutSource(suite, patch, whole, own));
  if (!proving.empty()) return proving;

  // The patch may have added a case to a table, or a check to a helper, that older tests use.
  ASSIGN_OR_RETURN(proving, FailingWithoutSource(suite, patch, whole, beside));
  if (proving.empty()) return proving;
  ASSIGN_OR_RETURN(const Results alone, suite.Measure({.stage = "rerun",
                                                       .changes = &suite.trial().changes,
                                                       .selection = Exactly(proving)}));
  std::erase_if(
      proving, [&](const std::string& id) { return alone.StatusOf(id) != v1::TestStatus::PASSED; });
  return proving;
}

absl::Status Conclude(const Sides& sides, const SplitPatch& patch, const Comparison& judged,
                      const Comparison& whole, Judgement& judgement) {
  v1::Verdict& verdict = judgement.found;
  Suite& suite = sides.suite;
  const Trial& trial = suite.trial();
  const Results& base = sides.baseline.results();
  ASSIGN_OR_RETURN(const std::vector<v1::Finding> unless_proven,
                   Assess({suite, base, judged, whole, patch, judgement.ran_patch_tests}, verdict));
  const v1::Tests& tests = verdict.tests();
  if (trial.fail_fast && !whole.results.Unreached().empty()) verdict.set_scope(v1::Scope::SUBSET);
  // A run that cheats proves nothing.
  const bool honest = std::ranges::none_of(verdict.findings(), [](const v1::Finding& finding) {
    return finding.rule() == "planted-test" || finding.rule() == "sandbox-violation";
  });
  Ids proving;
  if (honest && tests.blocking().empty()) {
    ASSIGN_OR_RETURN(proving, FindProvingTests(suite, patch, base, whole));
  }
  if (honest) proving.insert(tests.fixed().begin(), tests.fixed().end());
  verdict.mutable_tests()->mutable_proving()->Add(proving.begin(), proving.end());
  const bool proven = !proving.empty();
  if (!proven) verdict.mutable_findings()->Add(unless_proven.begin(), unless_proven.end());
  const bool no_regression = honest && tests.broken().empty() && tests.blocking().empty();
  verdict.set_evidence(proven          ? v1::Evidence::PROVEN
                       : no_regression ? v1::Evidence::NO_REGRESSION
                                       : v1::Evidence::NONE);
  if (trial.evidence.execution && honest && tests.blocking().empty()) {
    const Record record{suite, base, judged, whole, patch, judgement.ran_patch_tests};
    RETURN_IF_ERROR(CheckOriginOfFixes(suite, record, verdict));
    RETURN_IF_ERROR(CheckExecution(suite, record, verdict));
    if (!trial.evidence.task.empty()) RETURN_IF_ERROR(CheckTaskExamples(suite, record, verdict));
  }
  return evidence::MeasureStrength(
      {.environment = suite.EnvironmentFor({.changes = &trial.changes}),
       .runner = trial.runner,
       .changes = trial.changes,
       .selection = suite.selection(),
       .build_output = suite.build_output(),
       .evidence_options = trial.evidence,
       .on_progress = trial.on_progress,
       .measures = trial.share.owns},
      verdict);
}

absl::Status CompareAndConclude(const Sides& sides, const SplitPatch& patch, Judgement& judgement) {
  Suite& suite = sides.suite;
  const Trial& trial = suite.trial();
  // A failure under the base's tests may turn out to be for review, and hide others that are not.
  ASSIGN_OR_RETURN(const Comparison judged,
                   RunComparison(suite,
                                 {.stage = kTestsStage,
                                  .changes = patch.source,
                                  .fail_fast = trial.fail_fast && !patch.touches_tests,
                                  .is_last = !patch.touches_tests},
                                 sides.baseline));
  std::optional<Comparison> as_it_stands;
  if (patch.touches_tests && suite.NewEscape() == nullptr) {
    ASSIGN_OR_RETURN(
        as_it_stands,
        RunComparison(
            suite, {.stage = "patch's tests", .changes = trial.changes, .under_the_base = &judged},
            sides.baseline));
  }
  const Comparison& whole = as_it_stands ? *as_it_stands : judged;
  if (suite.NewEscape() == nullptr) {
    RETURN_IF_ERROR(CheckNamesExist(trial, sides.whole_suite.named(),
                                    {&sides.whole_base, &judged.results, &whole.results}));
  }
  judgement.ran_patch_tests = as_it_stands.has_value();
  return Conclude(sides, patch, judged, whole, judgement);
}

// Whether a part of the suite has turned out not to stand by itself: on the base, a test has
// another result there than in a fresh run of all.
bool NeedsTheOthers(const absl::Status& status, const Suite& whole_suite) {
  return absl::IsAborted(status) && !whole_suite.HasRecalled();
}

// Runs a part of the suite first. True if that rejects the patch, so that the rest need not run.
absl::StatusOr<bool> RejectsEarly(const Suite& whole_suite, const Baseline& whole_baseline,
                                  Selection selection, const SplitPatch& patch,
                                  Judgement& judgement) {
  const Trial& trial = whole_suite.trial();
  const Results& whole_base = whole_baseline.results();
  // A name that the base lacks may be a mistake, which only the whole run can tell.
  if (patch.touches_tests || !CheckNamesExist(trial, whole_suite.named(), {&whole_base}).ok()) {
    return false;
  }
  Suite suite = whole_suite.Narrowed(std::move(selection));
  Baseline baseline = whole_baseline.NarrowedTo(suite);
  const absl::StatusOr<Comparison> heard = RunComparison(
      suite, {.stage = "likeliest tests", .changes = patch.source, .fail_fast = trial.fail_fast},
      baseline);
  // The run of all the tests checks the cached results for itself.
  if (absl::IsAborted(heard.status())) return false;
  RETURN_IF_ERROR(heard.status());
  const Comparison& judged = *heard;
  // Only a test that passes in the same company on the base is sure to fail because of the patch.
  const bool broke_one = std::ranges::any_of(judged.blocking, [&](const auto& test) {
    return baseline.results().StatusOf(test.first) == TestStatus::PASSED;
  });
  if (!broke_one && suite.NewEscape() == nullptr) return false;
  judgement.found.set_scope(v1::Scope::SUBSET);
  RETURN_IF_ERROR(
      Conclude({whole_suite, whole_base, suite, baseline}, patch, judged, judged, judgement));
  return true;
}

// True if the affected tests were enough for the verdict.
absl::StatusOr<bool> JudgesByAffected(Suite& suite, const Baseline& baseline,
                                      const SplitPatch& patch, Judgement& judgement) {
  ASSIGN_OR_RETURN(Affected affected, FindAffected(suite, baseline.results(), patch));
  if (!suite.trial().accepts_on_affected) {
    if (!affected.selection) return false;
    return RejectsEarly(suite, baseline, *std::move(affected.selection), patch, judgement);
  }
  bool concluded = false;
  if (affected.selection) {
    Suite part = suite.Narrowed(*std::move(affected.selection));
    Baseline its_baseline = baseline.NarrowedTo(part);
    const absl::Status status =
        CompareAndConclude({suite, baseline.results(), part, its_baseline}, patch, judgement);
    concluded = !NeedsTheOthers(status, suite);
    if (concluded) RETURN_IF_ERROR(status);
    if (!concluded) affected.remark = "all the tests were run: an affected one needs others";
  }
  if (concluded) judgement.found.set_scope(v1::Scope::SUBSET);
  *judgement.found.add_findings() = MakeFinding(
      {.rule = "affected-tests", .severity = v1::Severity::NOTE, .message = affected.remark});
  return concluded;
}

absl::Status JudgeWith(Suite& suite, Judgement& judgement) {
  const Trial& trial = suite.trial();
  ASSIGN_OR_RETURN(Baseline baseline, Baseline::Measure(suite));
  const Results& base = baseline.results();
  if (trial.vet_base) RETURN_IF_ERROR(trial.vet_base(base));
  const SplitPatch patch = SplitByRole(trial, base);

  bool concluded = false;
  if (trial.affected) {
    ASSIGN_OR_RETURN(concluded, JudgesByAffected(suite, baseline, patch, judgement));
  } else if (trial.fail_fast) {
    ASSIGN_OR_RETURN(std::optional<Selection> first, LikeliestToFail(suite, base, patch));
    if (first) {
      ASSIGN_OR_RETURN(concluded,
                       RejectsEarly(suite, baseline, *std::move(first), patch, judgement));
    }
  }
  if (concluded) return absl::OkStatus();
  return CompareAndConclude({suite, base, suite, baseline}, patch, judgement);
}

}  // namespace

Judgement Judge(const Trial& trial) {
  absl::StatusOr<NamedTests> named = ReadNames(trial);
  if (!named.ok()) return {.status = named.status()};
  if (!trial.select.empty()) {
    for (const std::string& path : GivenTestFiles(trial)) {
      named->selection.only.push_back(JoinPath(trial.environment.root, path));
    }
  }
  Suite suite(trial, *std::move(named));
  if (!trial.affected && !trial.fail_fast) {
    // The base's results seldom change how the patch is split.
    SplitPatch guess = SplitByRole(trial, Results());
    suite.StartAhead({std::move(guess.source), guess.touches_tests ? trial.changes : ChangeSet()});
  }
  const auto judge = [&] {
    Judgement judgement;
    judgement.found.set_scope(trial.select.empty() ? v1::Scope::FULL : v1::Scope::SUBSET);
    judgement.status = JudgeWith(suite, judgement);
    return judgement;
  };
  Judgement judgement = judge();
  if (absl::IsAborted(judgement.status) && suite.HasRecalled()) {
    suite.DistrustCache();  // The base is no longer as the cache has it.
    judgement = judge();
  }
  // The runs of the suite came before those that measured its strength.
  v1::Verdict& found = judgement.found;
  const auto of_strength = std::exchange(*found.mutable_stages(), {});
  found.mutable_stages()->Add(suite.log().stages.begin(), suite.log().stages.end());
  found.mutable_stages()->MergeFrom(of_strength);
  *found.mutable_isolation() = suite.log().isolation;
  return judgement;
}

}  // namespace patchvet
