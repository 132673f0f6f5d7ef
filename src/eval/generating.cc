// The whole loop, for a task that has no prediction.
#include <re2/re2.h>

#include "base/temporary_folder.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "eval/graders.h"
#include "solve/plan.h"
#include "solve/solve.h"

namespace patchvet::eval {
namespace {

// Asked for one function, models answer with its code as often as with an edit.
class TakesBareCode final : public Generator {
 public:
  TakesBareCode(Generator& inner, const FunctionTask& function, const FileTree& base)
      : inner_(inner), function_(function), base_(base) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    static const LazyRE2 kEditMark = {R"((?m)^(<{5,} ?SEARCH|@@|\*\*\* Begin Patch))"};
    ASSIGN_OR_RETURN(v1::Reply reply, inner_.Generate(request, stop));
    const std::string& text = reply.text();
    if (request.purpose() != v1::Purpose::EDIT || RE2::PartialMatch(text, *kEditMark) ||
        !ReadEditText(text, {base_, ""}).refused()) {
      return reply;
    }
    const FunctionSupport& language = FunctionLanguage();
    if (const std::optional<std::string> program = language.program_in(function_, text)) {
      reply.set_text(fmt::format("{}\n````{}\n{}\n````\n", base_.Paths()[0],
                                 AsciiLower(language.title), *program));
    }
    return reply;
  }

 private:
  Generator& inner_;
  const FunctionTask& function_;
  const FileTree& base_;  // It has only the function's file.
};

absl::StatusOr<v1::Run> SolveUnrecorded(const Grading& task, const v1::Request& request,
                                        Generator* generator) {
  v1::Run run;
  ASSIGN_OR_RETURN(const v1::Solution solution,
                   solve::SolveRequest(task.resources, request, generator, task.Keeping(run)));
  if (solution.outcome() == v1::Outcome::INCONCLUSIVE && solution.verdict().diff().empty()) {
    return Unavailable("{}", solution.summary());
  }
  return run;
}

// `grade` is of `generated`, which came of `run`.
Grade WithSolve(Grade grade, v1::Run run, const std::string& generated) {
  const v1::Solution& solution = run.solution();
  v1::EvalResult& result = grade.result;
  result.set_generated(ToValidUtf8(generated));
  result.set_attempts(static_cast<uint32_t>(solution.attempts_size()));
  result.set_input_tokens(solution.input_tokens());
  result.set_output_tokens(solution.output_tokens());
  result.set_cost(solution.cost());
  result.set_model(run.model());
  grade.run = std::move(run);
  return grade;
}

Grade NoPatch(v1::Run run) {
  const v1::Failure::Value failure = std::max(run.verdict().failure(), v1::Failure::EDIT);
  Grade grade = GradeOf(failure, run.solution().summary());
  return WithSolve(std::move(grade), std::move(run), "");
}

absl::StatusOr<Grade> SolveFunction(const Grading& task, Generator* generator,
                                    const FunctionGrader& functions) {
  const Problem& problem = task.problem;
  const std::string& name = problem.function.entry_point;
  if (name.empty()) return InvalidArgument("the task does not say what its function is called");
  const FunctionProject project =
      FunctionLanguage().project_for(problem.function, problem.task.reference_patch());
  const MemoryTree base(MemoryTree::Files{{project.file, {.content = project.stub}}});
  const TemporaryFolder folder("patchvet-eval-");
  RETURN_IF_ERROR(folder.Make());
  RETURN_IF_ERROR(WriteFile(JoinPath(folder.path(), project.file), project.stub));
  RETURN_IF_ERROR(WriteFile(JoinPath(folder.path(), project.test_file), project.test));
  v1::Request request = task.setting.request;
  request.set_repo(folder.path());
  request.clear_base();
  request.set_test_command(task.setting.WithInterpreter(project.test_command));
  request.add_require(project.test_id);
  request.set_task(
      fmt::format("Write the function `{}` in {}. {}", name, project.file, problem.task.task()));

  solve::Plan named;
  if (generator == nullptr) {
    ASSIGN_OR_RETURN(const Job job, task.Open(request));
    ASSIGN_OR_RETURN(named, solve::Plan::Read(job, false));
    generator = named.generator.get();
  }
  std::optional<TakesBareCode> lenient;
  if (generator != nullptr) {
    generator = &lenient.emplace(*generator, problem.function, base);
    request.clear_generator_command();
    request.clear_model();
    request.clear_models();
  }
  ASSIGN_OR_RETURN(v1::Run run, SolveUnrecorded(task, request, generator));
  const ReadEdit edit = ReadEditText(run.verdict().diff(), {base, "", {"test*"}});
  const FileChange* change = FindChange(edit.changes, project.file);
  if (change == nullptr || !change->after) return NoPatch(std::move(run));
  const std::string program = ToValidUtf8(change->after->content);
  ASSIGN_OR_RETURN(Grade grade, functions.Check(task, program));
  return WithSolve(std::move(grade), std::move(run), program);
}

}  // namespace

absl::StatusOr<Grade> SolveAndGrade(const Grading& task, Generator* generator,
                                    const FunctionGrader* functions) {
  if (task.problem.IsFunction()) return SolveFunction(task, generator, *functions);
  const bool is_own = task.problem.kind == Kind::kOwn;
  ASSIGN_OR_RETURN(v1::Request request, is_own ? RequestOf(task) : OpenRequestOf(task));
  request.set_task(task.problem.task.task());
  ASSIGN_OR_RETURN(v1::Run run, SolveUnrecorded(task, request, generator));
  const std::string patch = run.verdict().diff();
  if (patch.empty()) return NoPatch(std::move(run));
  ASSIGN_OR_RETURN(Grade grade, is_own ? GradeOwnTask(request, run) : GradeInstance(task, patch));
  return WithSolve(std::move(grade), std::move(run), patch);
}

}  // namespace patchvet::eval
