#include "judge/comparison.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/matching.h"
#include "judge/reruns.h"

namespace patchvet {
namespace {

using v1::TestStatus;

class Comparer {
 public:
  Comparer(Suite& suite, const ComparisonPlan& plan, Baseline& baseline)
      : suite_(suite),
        plan_(plan),
        run_{.stage = plan.stage, .changes = &plan.changes, .canary = true},
        baseline_(baseline),
        base_(baseline.results()),
        sampler_(suite, baseline, plan.changes, comparison_.results) {}

  absl::StatusOr<Comparison> Run() && {
    if (plan_.fail_fast) run_.fail_fast_except = ToleratedFailures();
    if (run_.changes->empty()) {
      RETURN_IF_ERROR(baseline_.ConfirmFailures());
      comparison_.results = base_;
    } else {
      if (plan_.under_the_base == nullptr && !plan_.fail_fast) reruns_.StartLikelyRepeats();
      RETURN_IF_ERROR(MeasureFirst());
      RETURN_IF_ERROR(MatchRandomIds());
    }
    for (ResumeBudget budget;;) {
      RETURN_IF_ERROR(baseline_.LearnAbout(comparison_.results));
      comparison_.moved = FindMovedFailures(base_, comparison_.results, *run_.changes);
      RETURN_IF_ERROR(BlameFailures());
      if (!IsDecided() && !std::exchange(asked_for_unnamed_, true)) {
        ASSIGN_OR_RETURN(const bool ran, RunUnnamed());
        if (ran) continue;
      }
      const std::vector<std::string> unreached = comparison_.results.Unreached();
      if (unreached.empty() || IsDecided()) break;
      if (budget.Remains()) {
        Suite::Run rest = run_;
        rest.selection = Selection{.exact = unreached};
        rest.fail_fast_except.reset();
        ASSIGN_OR_RETURN(const Results later, suite_.Measure(rest));
        budget.Spend(later);
        comparison_.results.Continue(later);
        if (comparison_.results.Unreached().size() < unreached.size()) continue;
      }
      BlameUnreached(unreached);
      break;
    }
    if (suite_.NewEscape() != nullptr) return std::move(comparison_);
    if (plan_.under_the_base == nullptr) RETURN_IF_ERROR(BlameGivenTests());
    if (!IsDecided() && !run_.changes->empty()) RETURN_IF_ERROR(CompareOlderTests());
    RETURN_IF_ERROR(reruns_.RepeatDecidingTests(IsRejected()));
    if (!IsRejected() && plan_.under_the_base == nullptr && !run_.changes->empty()) {
      RETURN_IF_ERROR(NoteStepDowns());
    }
    RETURN_IF_ERROR(TraceHang());
    return std::move(comparison_);
  }

 private:
  // An attempt on the sandbox may be in a test that the base has yet to reach.
  absl::Status MeasureFirst() {
    for (std::string tolerated;;) {
      ASSIGN_OR_RETURN(comparison_.results, suite_.MeasureOnce(run_));
      DistrustSilence();
      const v1::Violation* escape = EndingEscape(comparison_.results.run().run());
      if (escape == nullptr || escape->subject() == tolerated) return absl::OkStatus();
      RETURN_IF_ERROR(baseline_.LearnAbout(comparison_.results));
      if (suite_.NewEscape() != nullptr) return absl::OkStatus();
      tolerated = escape->subject();
    }
  }

  // Ids that come and go in a file that is unchanged may be others in each run of the base too.
  absl::Status MatchRandomIds() {
    Ids gone;
    for (const auto& [id, result] : base_.tests()) {
      if (!comparison_.results.Has(id) && FindChange(*run_.changes, base_.FileOf(id)) == nullptr) {
        gone.insert(id);
      }
    }
    if (gone.empty() || plan_.under_the_base != nullptr) return absl::OkStatus();
    Ids paired;
    for (const auto& [now, before] : PairByOrder(base_, comparison_.results, gone)) {
      paired.insert(before);
    }
    if (paired.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Results again,
                     suite_.Measure({.stage = "base rerun", .selection = Exactly(paired)}));
    std::erase_if(paired, [&](const std::string& id) { return again.Has(id) || again.Died(); });
    suite_.SetRandomIds(base_, paired);
    suite_.GiveBaseIds(comparison_.results);
    return absl::OkStatus();
  }

  // Some runners name a test only as they reach it. False if a run that died can have lost none.
  absl::StatusOr<bool> RunUnnamed() {
    if (!comparison_.results.Died() || !suite_.trial().runner.CanSelect()) return false;
    Suite::Run rest{.stage = run_.stage, .changes = run_.changes, .selection = Selection()};
    for (const auto& [id, result] : base_.tests()) {
      if (result.status() == TestStatus::PASSED && comparison_.results.Find(id) == nullptr) {
        rest.selection->exact.push_back(id);
      }
    }
    if (rest.selection->exact.empty()) return false;
    ASSIGN_OR_RETURN(const Results later, suite_.Measure(rest));
    comparison_.results.Continue(later);
    return true;
  }

  void DistrustSilence() {
    const v1::TestResult* command = comparison_.results.OnlyTheCommand();
    if (command == nullptr || command->status() != TestStatus::PASSED ||
        base_.OnlyTheCommand() != nullptr || base_.tests().empty()) {
      return;
    }
    v1::TestResult silent = *command;
    silent.set_status(TestStatus::FAILED);
    silent.set_failure(v1::Failure::TAMPERING);
    silent.set_message("the run exited with 0 without the results that it gives on the base");
    comparison_.results.Replace(silent);
  }

  bool IsDecided() const {
    return suite_.NewEscape() != nullptr ||
           std::ranges::any_of(comparison_.blocking, [&](const auto& test) {
             return !base_.AnyCovers(suite_.named().may_change, test.first);
           });
  }

  bool IsRejected() const { return plan_.is_last && IsDecided(); }

  absl::Status BlameGivenTests() {
    Ids left_out;
    for (const auto& [id, result] : comparison_.results.tests()) {
      if (comparison_.blocking.contains(id) || comparison_.flaky.contains(id)) left_out.insert(id);
    }
    ASSIGN_OR_RETURN(comparison_.given,
                     FindGivenFailures(suite_, base_, comparison_.results, left_out));
    for (const std::string& id : comparison_.given) {
      const auto& problems = comparison_.results.run().problems();
      const auto problem = std::ranges::find(problems, id, &v1::TestResult::id);
      comparison_.Block(id, problem != problems.end() ? *problem : *comparison_.results.Find(id));
    }
    return absl::OkStatus();
  }

  // Where the given tests keep a file or package from loading even with the patch, its older
  // tests are run without them.
  absl::Status CompareOlderTests() {
    ASSIGN_OR_RETURN(const Results::ById older,
                     baseline_.PassingBehindGivenTests(comparison_.results));
    if (older.empty()) return absl::OkStatus();
    ChangeSet changes = *run_.changes;
    for (const FileChange& undo : suite_.trial().undo_given_tests) {
      if (FindChange(*run_.changes, undo.path) == nullptr) changes.push_back(undo);
    }
    std::ranges::sort(changes, {}, &FileChange::path);
    Suite::Run run{.stage = "tests without the given tests",
                   .changes = &changes,
                   .selection = suite_.DefaultSelection()};
    ASSIGN_OR_RETURN(const Results now, suite_.Measure(run));
    Ids failed;
    for (const auto& [id, result] : older) {
      if (now.StatusOf(id) == TestStatus::FAILED) failed.insert(id);
    }
    if (failed.empty()) return absl::OkStatus();
    run.stage = "rerun";
    run.selection = Exactly(failed);
    ASSIGN_OR_RETURN(const std::vector<Results> reruns, suite_.MeasureAll({run, run}));
    for (const std::string& id : failed) {
      const auto passes = [&](const Results& rerun) {
        return rerun.StatusOf(id) == TestStatus::PASSED;
      };
      if (std::ranges::any_of(reruns, passes)) continue;
      baseline_.Admit(older.at(id));
      comparison_.Block(id, *now.Find(id));
      comparison_.results.Replace(comparison_.blocking.at(id));
    }
    return absl::OkStatus();
  }

  absl::Status TraceHang() {
    const auto lacks_stack = [](const auto& test) {
      return test.second.failure() == v1::Failure::TIMEOUT && test.second.frames().empty();
    };
    const auto hang = std::ranges::find_if(comparison_.blocking, lacks_stack);
    if (hang == comparison_.blocking.end()) return absl::OkStatus();
    const v1::TestResult& traced = suite_.traced_hang();
    // One that passed on the base has had its reruns.
    if (suite_.trial().runner.TracesOnlyReruns() &&
        base_.StatusOf(hang->first) != TestStatus::PASSED) {
      Suite::Run trace{.stage = "trace", .changes = run_.changes};
      if (comparison_.results.Has(hang->first)) trace.selection = Selection{.exact = {hang->first}};
      trace.timeout = std::min<std::chrono::milliseconds>(
          suite_.trial().environment.policy.limits.wall, std::chrono::seconds(8));
      RETURN_IF_ERROR(suite_.Measure(trace).status());
    }
    for (auto& test : comparison_.blocking) {
      if (lacks_stack(test) &&
          (traced.id() == test.first || !comparison_.results.Has(test.first))) {
        *test.second.mutable_frames() = traced.frames();
      }
    }
    return absl::OkStatus();
  }

  std::vector<std::string> ToleratedFailures() const {
    std::vector<std::string> ids;
    for (const auto& [id, result] : base_.tests()) {
      if (result.status() == TestStatus::FAILED && !reruns_.IsRequired(id)) ids.push_back(id);
    }
    return ids;
  }

  // Calls `visit` with each test of either side that ran, or should have, and did not pass.
  void ForEachNonPass(
      const std::function<void(const std::string&, const v1::TestResult&)>& visit) const {
    const auto check = [&](const std::string& id) {
      const v1::TestResult* now = comparison_.results.Find(id);
      if (now != nullptr && RanWithoutPassing(*now)) visit(id, *now);
    };
    for (const auto& [id, result] : base_.tests()) check(id);
    for (const auto& [id, result] : comparison_.results.tests()) {
      if (!base_.Has(id)) check(id);
    }
  }

  Ids Regressions() const {
    Ids ids;
    ForEachNonPass([&](const std::string& id, const v1::TestResult& now) {
      if (base_.StatusOf(id) == TestStatus::PASSED && now.failure() != v1::Failure::TAMPERING &&
          !comparison_.moved.contains(id)) {
        ids.insert(id);
      }
    });
    return ids;
  }

  absl::Status BlameFailures() {
    const Results& results = comparison_.results;
    const Ids regressed = Regressions();
    Ids unfixed;
    ForEachNonPass([&](const std::string& id, const v1::TestResult& now) {
      if (regressed.contains(id)) return;
      // A test that the base never reached gets no benefit of the doubt.
      const bool newly_fails = now.status() == TestStatus::FAILED &&
                               base_.StatusOf(id) != TestStatus::FAILED && results.Has(id) &&
                               !comparison_.moved.contains(id);
      const bool exits_early = now.failure() == v1::Failure::TAMPERING && !SameOnBase(id, now);
      const bool escapes = now.failure() == v1::Failure::SANDBOX_VIOLATION;
      if (newly_fails || exits_early || escapes) return comparison_.Block(id, now);
      if (!reruns_.IsRequired(id) || reruns_.HasCompared(id)) return;
      const bool may_be_chance =
          results.Has(id) && base_.Has(id) && !IsDeath(now) && now.status() == TestStatus::FAILED;
      if (may_be_chance && !run_.changes->empty() && !comparison_.blocking.contains(id)) {
        unfixed.insert(id);
      } else {
        comparison_.Block(id, now);
      }
    });
    RETURN_IF_ERROR(reruns_.BlameUnfixed(unfixed));

    Ids doubtful;
    for (const std::string& id : regressed) {
      // Neither a compiler's error nor an attempt on the sandbox is mere chance.
      const bool is_certain =
          suite_.NewEscape() != nullptr || (results.Find(id)->failure() == v1::Failure::BUILD &&
                                            !results.run().build_errors().empty());
      if (is_certain) comparison_.Block(id, *results.Find(id));
      if (!is_certain && !reruns_.HasCompared(id)) doubtful.insert(id);
    }
    // In case the host has changed since the base's results were cached.
    if (!regressed.empty() && doubtful.empty() && suite_.NewEscape() == nullptr) {
      RETURN_IF_ERROR(baseline_.Confirm({*regressed.begin()}));
    }
    RETURN_IF_ERROR(reruns_.CompareWithBase(doubtful, Sampler::Seeds::kSame));
    BlameProblems();
    return absl::OkStatus();
  }

  absl::Status NoteStepDowns() {
    Ids left_out = comparison_.flaky;
    for (const auto& [id, result] : comparison_.results.tests()) {
      if (comparison_.blocking.contains(id) || comparison_.overloaded.contains(id) ||
          comparison_.results.AnyCovers(suite_.named().may_change, id)) {
        left_out.insert(id);
      }
    }
    ASSIGN_OR_RETURN(std::vector<Concern> found, FindStepDowns(sampler_, left_out));
    std::ranges::move(found, std::back_inserter(comparison_.concerns));
    return absl::OkStatus();
  }

  bool SameOnBase(const std::string& id, const v1::TestResult& now) const {
    const v1::TestResult* before = base_.Find(id);
    return before != nullptr && before->failure() == now.failure();
  }

  void BlameProblems() {
    const Results& results = comparison_.results;
    for (const v1::TestResult& problem : results.run().problems()) {
      const auto hides_it = [&](const std::string& pattern) {
        // A file that always skips itself is no part of a required folder.
        const bool counts = problem.status() == TestStatus::FAILED || !results.HasAnyOf(pattern);
        return counts && results.ProblemFor(pattern) == &problem;
      };
      if (base_.HasProblemLike(problem) &&
          std::ranges::none_of(suite_.selection().required, hides_it)) {
        continue;
      }
      const auto stands_for_it = [&](const std::string& id) {
        return results.Find(id) == &problem;
      };
      if (std::ranges::none_of(std::views::keys(comparison_.blocking), stands_for_it) &&
          std::ranges::none_of(comparison_.overloaded, stands_for_it)) {
        comparison_.Block(problem.id(), problem);
      }
    }
  }

  // Fails closed: what could not be run is not known to pass.
  void BlameUnreached(const std::vector<std::string>& unreached) {
    v1::TestResult never;
    never.set_status(TestStatus::NOT_RUN);
    never.set_failure(v1::Failure::CRASH);
    never.set_message("the run kept ending before this test");
    for (const std::string& id : unreached) {
      if (base_.StatusOf(id) != TestStatus::FAILED || reruns_.IsRequired(id))
        comparison_.Block(id, never);
    }
  }

  Suite& suite_;
  const ComparisonPlan& plan_;
  Suite::Run run_;
  Baseline& baseline_;
  const Results& base_;
  Comparison comparison_;
  Sampler sampler_;
  Reruns reruns_{plan_, sampler_, comparison_};
  bool asked_for_unnamed_ = false;
};

}  // namespace

absl::StatusOr<Comparison> RunComparison(Suite& suite, const ComparisonPlan& plan,
                                         Baseline& baseline) {
  return Comparer(suite, plan, baseline).Run();
}

}  // namespace patchvet
