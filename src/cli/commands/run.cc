#include <unistd.h>

#include <csignal>

#include "base/file_system.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

constexpr int kExitTimedOut = 124;
constexpr int kExitSandboxFailed = 125;

struct RunArguments : Arguments {
  std::vector<std::string> command;
};

absl::StatusOr<int> RunCommand(Engine& engine, const Arguments& arguments, Call call) {
  const bool json = arguments.json();
  if (isatty(STDIN_FILENO) == 0) call.input = STDIN_FILENO;
  if (!json) {
    call.on_output = [](int stream, std::string_view bytes) {
      WriteAll(stream, bytes).IgnoreError();
    };
  }
  ASSIGN_OR_RETURN(const v1::RunResult result, engine.Run(arguments.request, call));
  const v1::StoppedBy::Value cause = result.stopped_by();
  if (json) {
    RETURN_IF_ERROR(PrintJson(result));
  } else {
    if (cause != v1::StoppedBy::NONE) {
      Complain("the command was stopped: " + v1::StoppedBy::Value_Name(cause));
    }
    for (const v1::Violation& violation : result.violations()) {
      Complain("the command " + violation.message() +
               (violation.count() > 1 ? fmt::format(" ({} times)", violation.count()) : ""));
    }
    for (const v1::Connection& connection : result.connections()) Complain(Describe(connection));
  }
  if (cause == v1::StoppedBy::TIMEOUT || cause == v1::StoppedBy::CPU) return kExitTimedOut;
  // A limit may have hit only a child, and that must not look like success.
  return cause != v1::StoppedBy::NONE && result.exit_code() == 0 ? 128 + SIGKILL
                                                                 : result.exit_code();
}

absl::StatusOr<int> Run(RunArguments& arguments) {
  arguments.request.mutable_command()->Add(arguments.command.begin(), arguments.command.end());
  arguments.options.set_one_shot(true);
  absl::StatusOr<int> exit_code = WithEngine(
      arguments.options,
      [&](Engine& engine, const Call& call) { return RunCommand(engine, arguments, call); });
  if (exit_code.ok() || absl::IsInvalidArgument(exit_code.status())) return exit_code;
  Complain(Message(exit_code.status()));
  return kExitSandboxFailed;
}

}  // namespace

void AddRunCommands(const flags::Command& program) {
  const auto arguments = std::make_shared<RunArguments>();
  const flags::Command job =
      program.Add("run", "Run one command in the sandbox, on a throw-away copy of the project");
  job.Footer(
      "Exits as the command did, with 124 on a time-out, and with 125 if the sandbox failed.");
  job.Operands("COMMAND", &arguments->command, 0, flags::kAnyNumber,
               "The program and its arguments, after --");
  AddJson(job, *arguments);
  AddFlags(job, JobKind::RUN, {FieldGroup::OPERAND, FieldGroup::SANDBOX}, *arguments);
  job.Does([arguments] { return Run(*arguments); });
}

}  // namespace patchvet::cli
