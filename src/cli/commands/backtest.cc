#include <unistd.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

absl::StatusOr<int> RunBacktest(Engine& engine, const Arguments& arguments, const Call& call) {
  absl::StatusOr<v1::Backtest> backtest;
  {
    ProgressLine line;
    Call watched = call;
    watched.on_progress = [&](v1::Progress progress) {
      progress.set_stage(fmt::format("commit {}, {}", progress.patch() + 1, progress.stage()));
      line.Update(progress);
    };
    backtest = engine.Backtest(arguments.request, watched, [&](const v1::JudgedCommit& commit) {
      line.Print(Describe(commit, WantsColour(STDERR_FILENO)));
    });
  }
  RETURN_IF_ERROR(backtest.status());
  return Answer(arguments, *backtest, Summarise(*backtest, WantsColour(STDOUT_FILENO)),
                backtest->cancelled() ? kExitInconclusive : 0);
}

}  // namespace

void AddBacktestCommand(const flags::Command& program) {
  const flags::Command job =
      program.Add("backtest", "Judge each of the last commits against its parent, and summarise");
  Arguments& out = Define(job, RunBacktest);
  job.Fields(out.request, {{.usage = "-n,--commits",
                            .help = "How many, going back from --base (default: 10)",
                            .field = "commits"}});
  AddFlags(job, JobKind::BACKTEST,
           {FieldGroup::OPERAND, FieldGroup::JUDGING, FieldGroup::SANDBOX, FieldGroup::RECORDING},
           out);
}

}  // namespace patchvet::cli
