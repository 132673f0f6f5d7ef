#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

// In the order of --help.
constexpr void (*kCommands[])(const flags::Command&) = {
    AddJudgingCommands,  AddInitCommand,     AddHookCommand,    AddRunCommands,
    AddSolveCommands,    AddEvalCommands,    AddReportCommands, AddCompareCommand,
    AddPromoteCommand,   AddSplitCommand,    AddReviewCommand,  AddPruneCommand,
    AddDispatchCommands, AddServiceCommands, AddMcpCommands,    AddHostCommands,
    AddBacktestCommand};

void AddCommands(flags::Program& program, const char* wanted) {
  for (const auto add : kCommands) {
    add(program.root());
    if (program.HasCommand(wanted)) break;  // Each group takes a millisecond.
  }
  // After the commands are added, which would inherit it.
  program.root().Footer(
      "Exit codes: 0 accepted, 1 rejected, 2 bad call or setting, 3 needs review, 4 inconclusive.");
}

}  // namespace
}  // namespace patchvet::cli

int main(int argc, char** argv) {
  // To an agent, the exit code of a bad call means "go on working", which would never end.
  const bool is_hook = argc > 1 && std::string_view(argv[1]) == "hook";
  const int exit_code = patchvet::flags::Program::Main(
      argc, argv,
      "Judges a patch: gates it, runs the tests in a sandbox, and compares them with the base.",
      [&](auto& program) { patchvet::cli::AddCommands(program, argc > 1 ? argv[1] : ""); },
      is_hook ? patchvet::cli::TellThroughHook : patchvet::cli::Complain);
  return is_hook ? 0 : exit_code;
}
