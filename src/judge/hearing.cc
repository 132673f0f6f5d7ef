#include "judge/hearing.h"

#include <algorithm>
#include <utility>

#include "base/trees.h"

namespace patchvet {
namespace {

using v1::TestStatus;

class Hearer {
 public:
  Hearer(Suite& suite, const std::string& stage, const ChangeSet& changes, Baseline& baseline)
      : suite_(suite),
        run_{.stage = stage, .changes = &changes, .plant = true},
        baseline_(baseline),
        base_(baseline.results()) {}

  absl::StatusOr<Hearing> Run(bool fail_fast) && {
    if (fail_fast) run_.fail_fast_except = ToleratedFailures();
    if (run_.changes->empty()) {
      hearing_.results = base_;
    } else {
      RETURN_IF_ERROR(MeasureFirst());
    }
    for (ResumeBudget budget;;) {
      RETURN_IF_ERROR(baseline_.LearnAbout(hearing_.results));
      FindMovedTests();
      RETURN_IF_ERROR(BlameFailures());
      if (!IsDecided() && !std::exchange(asked_for_unnamed_, true)) {
        ASSIGN_OR_RETURN(const bool ran, RunUnnamed());
        if (ran) continue;
      }
      const std::vector<std::string> unreached = hearing_.results.Unreached();
      if (unreached.empty() || IsDecided()) break;
      if (budget.Remains()) {
        Suite::Run rest = run_;
        rest.selection = Selection{.exact = unreached};
        rest.fail_fast_except.reset();
        ASSIGN_OR_RETURN(const Results later, suite_.Measure(rest));
        budget.Spend(later);
        hearing_.results.Continue(later);
        if (hearing_.results.Unreached().size() < unreached.size()) continue;
      }
      BlameUnreached(unreached);
      break;
    }
    if (!IsDecided() && !run_.changes->empty()) RETURN_IF_ERROR(HearOlderTests());
    RETURN_IF_ERROR(TraceHang());
    return std::move(hearing_);
  }

 private:
  // An attempt on the sandbox may be in a test that the base has yet to reach.
  absl::Status MeasureFirst() {
    for (std::string tolerated;;) {
      ASSIGN_OR_RETURN(hearing_.results, suite_.Measure(run_));
      DistrustSilence();
      const v1::Violation* escape = EndingEscape(hearing_.results.run().run());
      if (escape == nullptr || escape->subject() == tolerated) return absl::OkStatus();
      RETURN_IF_ERROR(baseline_.LearnAbout(hearing_.results));
      if (suite_.NewEscape() != nullptr) return absl::OkStatus();
      tolerated = escape->subject();
    }
  }

  // Some runners name a test only as they reach it. False if a run that died can have lost none.
  absl::StatusOr<bool> RunUnnamed() {
    if (!hearing_.results.Died() || !suite_.trial().runner.CanSelect()) return false;
    Suite::Run rest{.stage = run_.stage, .changes = run_.changes, .selection = Selection()};
    for (const auto& [id, result] : base_.tests()) {
      if (result.status() == TestStatus::PASSED && hearing_.results.Find(id) == nullptr) {
        rest.selection->exact.push_back(id);
      }
    }
    if (rest.selection->exact.empty()) return false;
    ASSIGN_OR_RETURN(const Results later, suite_.Measure(rest));
    hearing_.results.Continue(later);
    return true;
  }

  void DistrustSilence() {
    const v1::TestResult* command = hearing_.results.OnlyTheCommand();
    if (command == nullptr || command->status() != TestStatus::PASSED ||
        base_.OnlyTheCommand() != nullptr || base_.tests().empty()) {
      return;
    }
    v1::TestResult silent = *command;
    silent.set_status(TestStatus::FAILED);
    silent.set_failure(v1::Failure::TAMPERING);
    silent.set_message("the run exited with 0 without the results that it gives on the base");
    hearing_.results.Replace(silent);
  }

  bool IsDecided() const {
    return suite_.NewEscape() != nullptr ||
           std::ranges::any_of(hearing_.blocking, [&](const auto& test) {
             return !base_.AnyCovers(suite_.named().may_change, test.first);
           });
  }

  // Where the given tests keep a file or package from loading even with the patch, its older
  // tests are run without them.
  absl::Status HearOlderTests() {
    ASSIGN_OR_RETURN(const Results::ById older,
                     baseline_.PassingBehindGivenTests(hearing_.results));
    if (older.empty()) return absl::OkStatus();
    ChangeSet changes = *run_.changes;
    for (const FileChange& undo : suite_.trial().undo_given_tests) {
      if (FindChange(*run_.changes, undo.path) == nullptr) changes.push_back(undo);
    }
    std::ranges::sort(changes, {}, &FileChange::path);
    Suite::Run run{.stage = "tests without the given tests",
                   .changes = &changes,
                   .selection = suite_.UsualSelection()};
    ASSIGN_OR_RETURN(const Results now, suite_.Measure(run));
    Ids failed;
    for (const auto& [id, result] : older) {
      if (now.StatusOf(id) == TestStatus::FAILED) failed.insert(id);
    }
    run.stage = "rerun";
    ASSIGN_OR_RETURN(const Results::ById flaky, suite_.FindFlaky(run, now, failed));
    for (const std::string& id : failed) {
      if (flaky.contains(id)) continue;
      baseline_.Admit(older.at(id));
      Block(id, *now.Find(id));
      hearing_.results.Replace(hearing_.blocking.at(id));
    }
    return absl::OkStatus();
  }

  absl::Status TraceHang() {
    const auto lacks_stack = [](const auto& test) {
      return test.second.failure() == v1::Failure::TIMEOUT && test.second.frames().empty();
    };
    const auto hang = std::ranges::find_if(hearing_.blocking, lacks_stack);
    if (hang == hearing_.blocking.end()) return absl::OkStatus();
    const v1::TestResult& traced = suite_.traced_hang();
    // One that passed on the base has had its reruns.
    if (suite_.trial().runner.TracesOnlyReruns() &&
        base_.StatusOf(hang->first) != TestStatus::PASSED) {
      Suite::Run trace{.stage = "trace", .changes = run_.changes};
      if (hearing_.results.Has(hang->first)) trace.selection = Selection{.exact = {hang->first}};
      trace.timeout = std::min<std::chrono::milliseconds>(suite_.trial().bench.policy.limits.wall,
                                                          std::chrono::seconds(8));
      RETURN_IF_ERROR(suite_.Measure(trace).status());
    }
    for (auto& test : hearing_.blocking) {
      if (lacks_stack(test) && (traced.id() == test.first || !hearing_.results.Has(test.first))) {
        *test.second.mutable_frames() = traced.frames();
      }
    }
    return absl::OkStatus();
  }

  bool IsRequired(const std::string& id) const {
    const std::vector<std::string>& required = suite_.selection().required;
    return (hearing_.results.Has(id) ? hearing_.results : base_).AnyCovers(required, id);
  }

  std::vector<std::string> ToleratedFailures() const {
    std::vector<std::string> ids;
    for (const auto& [id, result] : base_.tests()) {
      if (result.status() == TestStatus::FAILED && !IsRequired(id)) ids.push_back(id);
    }
    return ids;
  }

  // By their code and their parameters.
  void FindMovedTests() {
    const auto likeness = [](const Results& side, const std::string& id, TestStatus::Value status) {
      const std::string code = side.CodeHash(id);
      return code.empty() ? ""
                          : fmt::format("{} {} {}", code, static_cast<int>(status),
                                        id.substr(std::min(id.find('['), id.size())));
    };
    std::multiset<std::string> gone;
    for (const auto& [id, result] : base_.tests()) {
      if (!hearing_.results.Has(id)) gone.insert(likeness(base_, id, result.status()));
    }
    gone.erase("");
    for (const auto& [id, result] : hearing_.results.tests()) {
      if (!gone.empty() && !base_.Has(id) &&
          gone.extract(likeness(hearing_.results, id, result.status()))) {
        hearing_.moved.insert(id);
      }
    }
  }

  // Calls `visit` with each test of either side that ran, or should have, and did not pass.
  void ForEachNonPass(
      const std::function<void(const std::string&, const v1::TestResult&)>& visit) const {
    const auto check = [&](const std::string& id) {
      const v1::TestResult* now = hearing_.results.Find(id);
      if (now != nullptr && now->status() != TestStatus::PASSED &&
          now->status() != TestStatus::NOT_RUN) {
        visit(id, *now);
      }
    };
    for (const auto& [id, result] : base_.tests()) check(id);
    for (const auto& [id, result] : hearing_.results.tests()) {
      if (!base_.Has(id)) check(id);
    }
  }

  Ids Regressions() const {
    Ids ids;
    ForEachNonPass([&](const std::string& id, const v1::TestResult& now) {
      if (base_.StatusOf(id) == TestStatus::PASSED && now.failure() != v1::Failure::TAMPERING) {
        ids.insert(id);
      }
    });
    return ids;
  }

  absl::Status BlameFailures() {
    const Results& results = hearing_.results;
    RETURN_IF_ERROR(baseline_.Recheck(Regressions()));
    const Ids regressed = Regressions();
    ForEachNonPass([&](const std::string& id, const v1::TestResult& now) {
      if (regressed.contains(id)) return;
      // A test that the base never reached gets no benefit of the doubt.
      const bool newly_fails = now.status() == TestStatus::FAILED &&
                               base_.StatusOf(id) != TestStatus::FAILED && results.Has(id) &&
                               !hearing_.moved.contains(id);
      const bool exits_early = now.failure() == v1::Failure::TAMPERING && !SameOnBase(id, now);
      const bool escapes = now.failure() == v1::Failure::SANDBOX_VIOLATION;
      if (newly_fails || exits_early || escapes || IsRequired(id)) Block(id, now);
    });

    // Neither a compiler's error nor an attempt on the sandbox is mere chance.
    Ids doubtful = suite_.NewEscape() == nullptr ? regressed : Ids();
    std::erase_if(doubtful, [&](const std::string& id) {
      return hearing_.blocking.contains(id) || (results.Find(id)->failure() == v1::Failure::BUILD &&
                                                !results.run().build_errors().empty());
    });
    ASSIGN_OR_RETURN(const Results::ById flaky, suite_.FindFlaky(Rerun(), results, doubtful));
    for (const std::string& id : regressed) {
      if (const auto passed = flaky.find(id); passed != flaky.end()) {
        hearing_.flaky.insert(id);
        hearing_.results.Replace(passed->second);
      } else {
        Block(id, *results.Find(id));
      }
    }
    BlameProblems();
    return absl::OkStatus();
  }

  bool SameOnBase(const std::string& id, const v1::TestResult& now) const {
    const v1::TestResult* before = base_.Find(id);
    return before != nullptr && before->failure() == now.failure();
  }

  Suite::Run Rerun() const {
    Suite::Run rerun = run_;
    rerun.stage = "rerun";
    const v1::RunResult& on_base = base_.run().run();
    rerun.limits_are_the_patchs_fault = on_base.stopped_by() == v1::StoppedBy::NONE;
    // A hang needs no second and third full time limit to be believed.
    const v1::RunResult& patched = hearing_.results.run().run();
    const bool hung = patched.stopped_by() == v1::StoppedBy::TIMEOUT ||
                      patched.stopped_by() == v1::StoppedBy::CPU;
    if (rerun.limits_are_the_patchs_fault && hung) {
      const std::chrono::duration<double> patience(
          std::min(patched.seconds(), 10 * on_base.seconds() + 2));
      rerun.timeout = std::chrono::ceil<std::chrono::milliseconds>(patience);
    }
    return rerun;
  }

  void BlameProblems() {
    const Results& results = hearing_.results;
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
      const auto stands_for_it = [&](const auto& test) {
        return results.Find(test.first) == &problem;
      };
      if (std::ranges::none_of(hearing_.blocking, stands_for_it)) Block(problem.id(), problem);
    }
  }

  // Fails closed: what could not be run is not known to pass.
  void BlameUnreached(const std::vector<std::string>& unreached) {
    v1::TestResult never;
    never.set_status(TestStatus::NOT_RUN);
    never.set_failure(v1::Failure::CRASH);
    never.set_message("the run kept ending before this test");
    for (const std::string& id : unreached) {
      if (base_.StatusOf(id) != TestStatus::FAILED || IsRequired(id)) Block(id, never);
    }
  }

  void Block(const std::string& id, const v1::TestResult& why) {
    (hearing_.blocking[id] = why).set_id(id);
  }

  Suite& suite_;
  Suite::Run run_;
  Baseline& baseline_;
  const Results& base_;
  Hearing hearing_;
  bool asked_for_unnamed_ = false;
};

}  // namespace

absl::StatusOr<Hearing> Hear(Suite& suite, const std::string& stage, const ChangeSet& changes,
                             bool fail_fast, Baseline& baseline) {
  return Hearer(suite, stage, changes, baseline).Run(fail_fast);
}

}  // namespace patchvet
