#include "solve/task_tests.h"

#include <algorithm>

#include "base/finding.h"
#include "base/text.h"
#include "judge/failures.h"

namespace patchvet::solve {
namespace {

v1::Finding TaskNote(std::string_view message) {
  return MakeFinding({.rule = "task-tests", .severity = v1::Severity::NOTE, .message = message});
}

}  // namespace

TaskCheck TaskTests::CheckFor(const v1::Request& request) {
  if (Trim(request.task()).empty() ||
      (request.generator_command().empty() && !request.generate_tests())) {
    return nullptr;
  }
  return std::bind_front(&TaskTests::Check, this);
}

absl::StatusOr<std::vector<v1::Finding>> TaskTests::Check(const Job& job, const GivenTests& tests,
                                                          const ChangeSet& changes,
                                                          const OnProgress& on_progress) {
  ASSIGN_OR_RETURN(const Plan plan, Plan::Read(job, /*callers_generator=*/false));
  if (plan.generator == nullptr) return InvalidArgument("`verify` takes no agent as a generator");
  ASSIGN_OR_RETURN(v1::Request shown_request, WithoutHiddenTests(job, tests));
  const Verifier verifier(job, tests, std::move(shown_request), job.stop);
  if (const std::lock_guard lock(mutex_); !generated_) {
    ModelClient model(*plan.generator, plan, job.stop);
    const Prompts prompts(
        {plan, verifier.required(), "", verifier.shown_tree(), verifier.project()}, job.stop);
    generated_ = GenerateTests(plan, prompts, verifier, model, on_progress, tests_);
  }
  RETURN_IF_ERROR(*generated_);
  if (tests_.changes.empty()) {
    return std::vector{TaskNote("the generator wrote no usable test from the task")};
  }

  ASSIGN_OR_RETURN(
      const Verification tested,
      verifier.RunTests(tests_.AddedTo(changes), tests_.files_with_tests, on_progress));
  std::vector<v1::Finding> findings;
  const auto review = [&](std::string_view what) {
    findings.push_back(MakeFinding(
        {.rule = "task-not-done",
         .severity = v1::Severity::REVIEW,
         .failure = v1::Failure::UNPROVEN,
         .message = Abbreviate(fmt::format("a test written from the task, which may itself be "
                                           "wrong, does not pass: {}",
                                           what),
                               800)}));
  };
  for (const v1::TestResult& result : tested.verdict.tests().results()) {
    if (result.status() == v1::TestStatus::FAILED && tests_.Find(result.id()) != nullptr)
      review(fmt::format("{}: {}", result.id(), patchvet::Summary(result)));
  }
  const size_t passed = tests_.PassedIn(tested.verdict).size();
  if (findings.empty() && passed == 0) review(tested.verdict.feedback());
  findings.push_back(TaskNote(fmt::format("tests written from the task that pass: {}", passed)));
  return findings;
}

}  // namespace patchvet::solve
