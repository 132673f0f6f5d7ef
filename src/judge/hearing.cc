#include "judge/hearing.h"

#include <algorithm>

namespace patchvet {
namespace {

using v1::TestStatus;

// Each may cost a whole time limit.
constexpr int kMostResumptions = 8;

class Hearer {
 public:
  Hearer(Suite& suite, const std::string& stage, const ChangeSet& changes, Results& base)
      : suite_(suite), run_{.stage = stage, .changes = &changes}, base_(base) {}

  absl::StatusOr<Hearing> Run(bool fail_fast) && {
    if (fail_fast) run_.fail_fast_except = ToleratedFailures();
    if (run_.changes->empty()) {
      hearing_.results = base_;
    } else {
      ASSIGN_OR_RETURN(hearing_.results, suite_.Measure(run_));
    }
    for (int resumed = 0;; ++resumed) {
      RETURN_IF_ERROR(AskBaseAboutFailures());
      RETURN_IF_ERROR(BlameFailures());
      const std::vector<std::string> unreached = hearing_.results.Unreached();
      if (unreached.empty() || !hearing_.blocking.empty()) break;
      if (resumed < kMostResumptions) {
        Suite::Run rest = run_;
        rest.selection = Selection{.exact = unreached};
        ASSIGN_OR_RETURN(const Results later, suite_.Measure(rest));
        hearing_.results.Continue(later);
        if (hearing_.results.Unreached().size() < unreached.size()) continue;
      }
      BlameUnreached(unreached);
      break;
    }
    return std::move(hearing_);
  }

 private:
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

  // Where the base died early, a test that fails now may or may not have failed there.
  absl::Status AskBaseAboutFailures() {
    for (int round = 0; round < kMostResumptions; ++round) {
      std::vector<std::string> unknown = base_.Unreached();
      std::erase_if(unknown, [&](const std::string& id) {
        const TestStatus::Value now = hearing_.results.StatusOf(id);
        return now == TestStatus::PASSED ||
               (now == TestStatus::NOT_RUN && hearing_.results.Has(id));
      });
      if (unknown.empty()) break;
      ASSIGN_OR_RETURN(const Results later,
                       suite_.Measure({.stage = "base", .selection = Selection{.exact = unknown}}));
      base_.Continue(later);
    }
    return absl::OkStatus();
  }

  absl::Status BlameFailures() {
    const Results& results = hearing_.results;
    Ids regressed;
    const auto weigh = [&](const std::string& id) {
      const v1::TestResult* now = results.Find(id);
      if (now == nullptr || now->status() == TestStatus::PASSED ||
          now->status() == TestStatus::NOT_RUN)
        return;
      const TestStatus::Value before = base_.StatusOf(id);
      // A test that the base never reached gets no benefit of the doubt.
      const bool newly_fails = now->status() == TestStatus::FAILED && before != TestStatus::FAILED;
      if (before == TestStatus::PASSED && now->failure() != v1::Failure::TAMPERING) {
        regressed.insert(id);
      } else if (IsRequired(id) ||
                 (newly_fails && (results.Has(id) || before == TestStatus::PASSED)) ||
                 (now->failure() == v1::Failure::TAMPERING && !SameOnBase(id, *now))) {
        Block(id, *now);
      }
    };
    for (const auto& [id, result] : base_.tests()) weigh(id);
    for (const auto& [id, result] : results.tests()) {
      if (!base_.Has(id)) weigh(id);
    }

    ASSIGN_OR_RETURN(const Results::ById flaky, suite_.FindFlaky(Rerun(), results, regressed));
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
    if (rerun.limits_are_the_patchs_fault && patched.stopped_by() == v1::StoppedBy::TIMEOUT) {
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
        return results.ProblemFor(pattern) == &problem;
      };
      if (base_.HasProblemLike(problem) &&
          std::ranges::none_of(suite_.selection().required, hides_it))
        continue;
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
  Results& base_;
  Hearing hearing_;
};

}  // namespace

absl::StatusOr<Hearing> Hear(Suite& suite, const std::string& stage, const ChangeSet& changes,
                             bool fail_fast, Results& base) {
  return Hearer(suite, stage, changes, base).Run(fail_fast);
}

}  // namespace patchvet
