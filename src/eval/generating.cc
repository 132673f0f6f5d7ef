#include "eval/generating.h"

#include <re2/re2.h>

#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "eval/patches/patches.h"
#include "eval/temporary_folder.h"
#include "solve/solve_plan.h"

namespace patchvet::eval {
namespace {

constexpr const char* kSolutionFile = "solution.py";
constexpr std::string_view kOpenTest = R"(import unittest

import solution


class Solution(unittest.TestCase):
    def test_is_defined(self):
        self.assertTrue(callable(solution.{}))
)";

// The function's heading and what it is to do, with no body.
std::string StubOf(const Problem& problem) {
  const Function& function = problem.function;
  const RE2 heading("(?m)^(def\\s+" + RE2::QuoteMeta(function.entry_point) + "\\s*\\([^\r\n]*)");
  if (RE2::PartialMatch(function.prompt, heading)) return function.prompt;
  std::string line = fmt::format("def {}(*arguments):", function.entry_point);
  RE2::PartialMatch(problem.task.reference_patch(), heading, &line);
  return fmt::format("{}{}:\n    raise NotImplementedError\n", function.prompt,
                     line.substr(0, line.find(')') + 1));
}

// Asked for one function, models answer with its code as often as with an edit.
class TakesBareCode final : public Generator {
 public:
  TakesBareCode(Generator& inner, const Problem& problem, const std::string& stub)
      : inner_(inner),
        problem_(problem),
        base_(MemoryTree::Files{{kSolutionFile, {.content = stub}}}) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    static const LazyRE2 kFenced = {R"((?s)```[\w ]*\r?\n(.*?)```)"};
    static const LazyRE2 kEditMark = {R"((?m)^(<{5,} ?SEARCH|@@|\*\*\* Begin Patch))"};
    ASSIGN_OR_RETURN(v1::Reply reply, inner_.Generate(request, stop));
    const std::string& text = reply.text();
    if (request.purpose() != v1::Purpose::EDIT || RE2::PartialMatch(text, *kEditMark) ||
        !ReadEditText(text, {base_, ""}).refused()) {
      return reply;
    }
    const Function& function = problem_.function;
    const RE2 heading("(?m)^def\\s+" + RE2::QuoteMeta(function.entry_point) + "\\b");
    std::string code = text;
    re2::StringPiece rest(text);
    for (std::string block; RE2::FindAndConsume(&rest, *kFenced, &block);) {
      if (code == text || RE2::PartialMatch(block, heading)) code = block;
    }
    const bool is_body = RE2::PartialMatch(code, R"(^\s*[ \t]\S)") && !function.prompt.empty();
    if (!is_body && !RE2::PartialMatch(code, heading)) return reply;
    // The prompt's imports and helpers stay, and a later definition replaces its own.
    const std::string program = function.prompt + (is_body ? "" : "\n") + code;
    reply.set_text(fmt::format("{}\n````python\n{}\n````\n", kSolutionFile, program));
    return reply;
  }

 private:
  Generator& inner_;
  const Problem& problem_;
  MemoryTree base_;
};

absl::StatusOr<v1::Run> SolveUnrecorded(const Solver& solver, const v1::Request& request,
                                        Generator* generator) {
  v1::Run run;
  const Call call{
      .stop = solver.stop, .on_run = [&](v1::Run& done) { run = done; }, .record = false};
  ASSIGN_OR_RETURN(v1::Solution solution, solver.engine.Solve(request, generator, call));
  if (solution.outcome() == v1::Outcome::INCONCLUSIVE && solution.verdict().diff().empty()) {
    return Unavailable("{}", solution.summary());
  }
  if (!run.has_verdict()) *run.mutable_verdict() = solution.verdict();
  if (!run.has_solution()) *run.mutable_solution() = std::move(solution);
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

// The function is the one file of a project, whose only open test is that it can be imported.
absl::StatusOr<Grade> SolveFunction(const Solver& solver, const Problem& problem,
                                    const Setting& setting) {
  const std::string& name = problem.function.entry_point;
  if (name.empty()) return InvalidArgument("the task does not say what its function is called");
  const std::string stub = StubOf(problem);
  const TemporaryFolder project;
  RETURN_IF_ERROR(project.Make());
  RETURN_IF_ERROR(WriteFile(JoinPath(project.path(), kSolutionFile), stub));
  RETURN_IF_ERROR(
      WriteFile(JoinPath(project.path(), "test_solution.py"), fmt::format(kOpenTest, name)));
  v1::Request request = setting.request;
  request.set_repo(project.path());
  request.clear_base();
  request.set_test_command(WithInterpreter("python3 -m unittest", setting.python));
  request.add_require("test_solution.Solution.test_is_defined");
  request.set_task(
      fmt::format("Write the function `{}` in {}. {}", name, kSolutionFile, problem.task.task()));

  std::shared_ptr<Generator> named;
  if (solver.generator == nullptr) {
    ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(solver.engine), request, solver.stop));
    ASSIGN_OR_RETURN(const SolvePlan plan, ReadSolvePlan(job, false));
    named = plan.generator;
  }
  std::optional<TakesBareCode> generator;
  if (Generator* inner = named ? named.get() : solver.generator; inner != nullptr) {
    generator.emplace(*inner, problem, stub);
    request.clear_generator_command();
    request.clear_model();
    request.clear_models();
  }
  ASSIGN_OR_RETURN(v1::Run run,
                   SolveUnrecorded(solver, request, generator ? &*generator : nullptr));
  const MemoryTree base(MemoryTree::Files{{kSolutionFile, {.content = stub}}});
  const ReadEdit edit = ReadEditText(run.verdict().diff(), {base, "", {"test*"}});
  const FileChange* change = FindChange(edit.changes, kSolutionFile);
  if (change == nullptr || !change->after) return NoPatch(std::move(run));
  const std::string program = ToValidUtf8(change->after->content);
  ASSIGN_OR_RETURN(Grade grade, solver.functions->Check(problem, program));
  return WithSolve(std::move(grade), std::move(run), program);
}

}  // namespace

absl::StatusOr<Grade> SolveAndGrade(const Solver& solver, const Problem& problem,
                                    const Setting& setting) {
  if (problem.IsFunction()) return SolveFunction(solver, problem, setting);
  const bool is_own = problem.kind == Kind::kOwn;
  ASSIGN_OR_RETURN(v1::Request request,
                   is_own ? RequestOf(solver.engine, setting, solver.stop)
                          : OpenRequestOf(solver.engine, problem, setting, solver.stop));
  request.set_task(problem.task.task());
  ASSIGN_OR_RETURN(v1::Run run, SolveUnrecorded(solver, request, solver.generator));
  const std::string patch = run.verdict().diff();
  if (patch.empty()) return NoPatch(std::move(run));
  ASSIGN_OR_RETURN(Grade grade,
                   is_own ? GradeOwnTask(request, run)
                          : GradeInstance(solver.engine, problem, setting, patch, solver.stop));
  return WithSolve(std::move(grade), std::move(run), patch);
}

}  // namespace patchvet::eval
