#include <unistd.h>

#include "base/file_system.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

struct SolveArguments : Arguments {
  std::string task_file;
};

absl::Status ReadTask(SolveArguments& arguments) {
  constexpr size_t kLargestTask = 1 << 20;
  const std::string& path = arguments.task_file;
  const absl::StatusOr<std::string> text = path.empty()  ? arguments.request.task()
                                           : path == "-" ? ReadAll(STDIN_FILENO, kLargestTask)
                                                         : ReadFile(path, kLargestTask);
  if (!text.ok()) return InvalidArgument("cannot read the task: {}", Message(text.status()));
  arguments.request.set_task(ToValidUtf8(DecodeSavedText(*text)));
  return absl::OkStatus();
}

absl::StatusOr<v1::Solution> SolveAloud(Engine& engine, const Arguments& arguments, Call call) {
  ProgressLine line;
  call.on_progress = [&](const v1::Progress& progress) {
    line.Update(progress);
    if (progress.stage() == "attempt" && (line.shown() || !arguments.json()))
      line.Print(DescribeAttempt(progress, WantsColour(STDERR_FILENO)));
  };
  return engine.Solve(arguments.request, nullptr, call);
}

absl::StatusOr<int> Solve(Engine& engine, const SolveArguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Solution solution, SolveAloud(engine, arguments, call));
  const bool recorded = ConfirmRecorded(arguments.options, solution.verdict());
  if (arguments.json()) return Answer(arguments, solution, "", ExitCode(solution.outcome()));
  const v1::Verdict& verdict = solution.verdict();
  RETURN_IF_ERROR(WriteAll(STDERR_FILENO,
                           fmt::format("\n{}\n{}\n", Printable(solution.summary()),
                                       Summarise(verdict, WantsColour(STDERR_FILENO), recorded))));
  if (solution.outcome() == Outcome::ACCEPTED || solution.outcome() == Outcome::NEEDS_REVIEW) {
    RETURN_IF_ERROR(Print(isatty(STDOUT_FILENO) == 1 ? Printable(verdict.diff()) : verdict.diff()));
  }
  return ExitCode(solution.outcome());
}

}  // namespace

void AddSolveCommands(const flags::Command& program) {
  const flags::Command job =
      program.Add("solve", "Generate, judge and repair until a patch is accepted");
  job.Footer("The patch goes to standard output, and all else to standard error.");
  SolveArguments& arguments = Define(job, Solve, ReadTask);
  job.Text("--task-file", "FILE", &arguments.task_file,
           "The task from a file, or - for standard input");
  AddFlags(job, JobKind::SOLVE,
           {FieldGroup::OPERAND, FieldGroup::SOLVING, FieldGroup::JUDGING, FieldGroup::SANDBOX,
            FieldGroup::RECORDING},
           arguments);
  job.Exclusive("--task-file", "--task");
  job.Fields(arguments.options, {flags::kJobs});
  AddRunNames(job, arguments.request);
}

}  // namespace patchvet::cli
