#include "verify/plan_stages.h"

#include "base/finding.h"
#include "base/text.h"

namespace patchvet {

SetUpJob SetUpWithRemedies(const Job& job, const StageCallback& announce, v1::Verdict& verdict) {
  SetUpJob set_up = SetUpByPlan(
      job, announce, [&](const Job& planned) { return SetUpBase(planned, announce, verdict); });
  NotePlan(set_up.record, verdict);
  return set_up;
}

void NotePlan(const PlanRecord& record, v1::Verdict& verdict) {
  if (record.seconds > 0) {
    v1::Stage& stage = *verdict.add_stages();
    stage.set_name("plan");
    stage.set_seconds(record.seconds);
  }
  // A search in vain may have been for a trouble that has passed.
  if (!record.reasons.empty()) {
    *verdict.add_findings() =
        MakeFinding({.rule = "test-plan",
                     .severity = v1::Severity::NOTE,
                     .message = "the detected plan did not work on the base, and was changed: " +
                                Join(record.reasons, "; ")});
  }
}

absl::Status WithFailedTries(const absl::Status& trouble, const PlanRecord& record) {
  if (!absl::IsUnavailable(trouble) || !record.reasons.empty()) return trouble;
  return Unavailable("{}{}", Message(trouble), record.Failures());
}

void DoubtBareCommand(const Plan& plan, v1::Verdict& verdict) {
  const auto& results = verdict.tests().results();
  if (plan.command.empty() || verdict.evidence() != v1::Evidence::NO_REGRESSION ||
      results.size() != 1 || results[0].id() != verdict.test_command()) {
    return;
  }
  *verdict.add_findings() = MakeFinding(
      {.rule = "untested-change",
       .severity = v1::Severity::REVIEW,
       .failure = v1::Failure::UNPROVEN,
       .message = fmt::format("`{}` gives only an exit code, and nothing shows that it would fail "
                              "for a wrong change. If it would, name it with --test-command",
                              verdict.test_command())});
}

}  // namespace patchvet
