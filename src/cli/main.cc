#include <fcntl.h>
#include <unistd.h>

#include "base/credentials.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

// In the order of --help.
constexpr void (*kCommands[])(const flags::Command&) = {
    AddJudgingCommands, AddRunCommands,      AddSolveCommands,   AddEvalCommands, AddReportCommands,
    AddHistoryCommands, AddDispatchCommands, AddServiceCommands, AddMcpCommands,  AddHostCommands};

int Main(int argc, char** argv) {
  // Or a descriptor of our own would be taken for a closed standard stream.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return flags::kExitBadCall;
  }
  HideCredentials(argc, argv);
  flags::Program program(
      "patchvet",
      "Judges a patch: gates it, runs the tests in a sandbox, and compares them with the base.",
      "patchvet " + std::string(Version()));
  for (const auto add : kCommands) {
    add(program.root());
    if (argc > 1 && program.HasCommand(argv[1])) break;  // Each group takes a millisecond.
  }
  // After the commands are added, which would inherit it.
  program.root().Footer(
      "Exit codes: 0 accepted, 1 rejected, 2 bad call or setting, 3 needs review, 4 inconclusive.");

  const std::variant<flags::Action, int> parsed = program.Parse(argc, argv);
  const flags::Action* action = std::get_if<flags::Action>(&parsed);
  if (action == nullptr) return std::get<int>(parsed);
  const absl::StatusOr<int> exit_code = (*action)();
  if (exit_code.ok()) return *exit_code;
  Complain(Message(exit_code.status()));
  return flags::kExitBadCall;
}

}  // namespace
}  // namespace patchvet::cli

int main(int argc, char** argv) {
  try {
    return patchvet::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    patchvet::cli::Complain(error.what());
    return patchvet::flags::kExitBadCall;
  }
}
