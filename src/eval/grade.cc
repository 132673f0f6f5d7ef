#include "eval/grade.h"

#include "base/text.h"

namespace patchvet::eval {

Grade GradeOf(v1::Failure::Value failure, std::string_view detail) {
  constexpr size_t kLongestDetail = 1000;
  Grade grade;
  v1::EvalResult& result = grade.result;
  result.set_passed(failure == v1::Failure::NONE);
  result.set_failure(failure);
  result.set_verdict_failure(failure);
  result.set_detail(Abbreviate(detail, kLongestDetail));
  result.set_outcome(failure == v1::Failure::NONE          ? v1::Outcome::ACCEPTED
                     : failure == v1::Failure::ENVIRONMENT ? v1::Outcome::INCONCLUSIVE
                                                           : v1::Outcome::REJECTED);
  return grade;
}

std::string MainFinding(const v1::Verdict& verdict) {
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.failure() != verdict.failure() || finding.severity() < v1::Severity::REVIEW) {
      continue;
    }
    if (finding.path().empty()) return finding.message();
    return fmt::format("{}: {}", finding.path(), finding.message());
  }
  return "";
}

}  // namespace patchvet::eval
