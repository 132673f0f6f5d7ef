#include <re2/re2.h>

#include "base/file_system.h"
#include "base/text.h"
#include "edit/edit.h"
#include "eval/graders.h"

namespace patchvet::eval {
namespace {

// The judge lets a given test fail on both sides unless it is required. A task is not solved then.
std::string GivenTestThatFails(const v1::Request& request, const v1::Tests& tests) {
  if (!request.require().empty() || tests.still_failing().empty()) return "";
  std::string given = request.test_patch_text() + '\n' + request.hidden_tests_text();
  for (const std::string& path : {request.test_patch(), request.hidden_tests()}) {
    if (!path.empty()) given += '\n' + ReadFile(path, kLargestPatch).value_or("");
  }
  for (const std::string& id : tests.still_failing()) {
    const std::string whole = id.substr(0, id.find('['));
    const std::string name =
        whole.substr(whole.find_last_of(Contains(whole, "::") ? ":" : ".") + 1);
    if (RE2::PartialMatch(given, "\\b" + RE2::QuoteMeta(name) + "\\b")) return id;
  }
  return "";
}

}  // namespace

absl::StatusOr<v1::Request> RequestOf(const Grading& task) {
  v1::Request request = task.setting.request;
  if (task.setting.interpreter.empty()) return request;
  ASSIGN_OR_RETURN(const Job job, task.Open(task.setting.request));
  request.set_test_command(task.setting.WithInterpreter(job.settings.test_command));
  return request;
}

Grade GradeOwnTask(const v1::Request& request, v1::Run run) {
  const v1::Verdict& verdict = run.verdict();
  Grade grade = GradeOf(verdict.failure(), MainFinding(verdict));
  grade.result.set_outcome(verdict.outcome());
  const std::string failing = GivenTestThatFails(request, verdict.tests());
  if (grade.result.passed() && !failing.empty())
    grade = GradeOf(v1::Failure::ASSERTION, failing + " still fails");
  const v1::Tests& tests = verdict.tests();
  grade.share = tests.passed() / std::max(1.0, 0.0 + tests.passed() + tests.failed());
  grade.run = std::move(run);
  return grade;
}

}  // namespace patchvet::eval
