#include <re2/re2.h>

#include "base/file_system.h"
#include "base/text.h"
#include "ecosystems/node/shell_words.h"
#include "edit/edit.h"
#include "eval/patches/patches.h"
#include "job/job.h"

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

std::string WithInterpreter(const std::string& command, const std::string& python) {
  static const LazyRE2 kStart = {
      R"((?s)\s*((?:\w+=\S*\s+)*)(?:python3?|(pytest|py\.test))(\s.*)?)"};
  if (python.empty()) return command;
  const std::string program = node::ShellQuoted(python);
  if (Trim(command).empty()) return program + " -m pytest";
  std::string variables;
  std::string pytest;
  std::string rest;
  if (!RE2::FullMatch(command, *kStart, &variables, &pytest, &rest)) return command;
  return variables + program + (pytest.empty() ? "" : " -m pytest") + rest;
}

absl::StatusOr<v1::Request> RequestOf(Engine& engine, const Setting& setting,
                                      const std::stop_token& stop) {
  v1::Request request = setting.request;
  if (setting.python.empty()) return request;
  ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(engine), setting.request, stop));
  request.set_test_command(WithInterpreter(job.settings.test_command, setting.python));
  return request;
}

absl::StatusOr<v1::Run> VerifyUnrecorded(Engine& engine, const v1::Request& request,
                                         const std::string& patch, const std::stop_token& stop) {
  v1::Run run;
  const Call call{.stop = stop, .on_run = [&](v1::Run& done) { run = done; }, .record = false};
  ASSIGN_OR_RETURN(v1::Verdict verdict, engine.Verify(request, patch, call));
  if (!run.has_verdict()) *run.mutable_verdict() = std::move(verdict);
  return run;
}

Grade GradeOwnTask(const v1::Request& request, v1::Run run) {
  const v1::Verdict& verdict = run.verdict();
  Grade grade = GradeOf(verdict.failure(), MainFinding(verdict));
  if (const std::string failing = GivenTestThatFails(request, verdict.tests());
      grade.result.passed() && !failing.empty()) {
    SetFailure(v1::Failure::ASSERTION, failing + " still fails", grade.result);
  } else {
    grade.result.set_outcome(verdict.outcome());
  }
  grade.run = std::move(run);
  return grade;
}

}  // namespace patchvet::eval
