#include "cli/agents/hook.h"

#include <unistd.h>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/secrets.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

constexpr size_t kLargestEvent = 16 << 20;

struct HookArguments : Arguments {
  std::string time_limit;
};

absl::StatusOr<int> RunHook(HookArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string text, ReadAll(STDIN_FILENO, kLargestEvent));
  ASSIGN_OR_RETURN(const HookEvent event, HookEvent::Read(text));
  if (event.kind == HookEvent::Kind::kOther) return 0;
  std::chrono::milliseconds limit = event.TimeLimit();
  if (!arguments.time_limit.empty()) {
    ASSIGN_OR_RETURN(limit, ParseDuration(arguments.time_limit, "--time-limit"));
  }
  arguments.options.set_one_shot(true);
  return WithEngine(arguments.options,
                    [&](Engine& engine, const Call& call) -> absl::StatusOr<int> {
                      ASSIGN_OR_RETURN(const HookAnswer answer,
                                       AnswerEvent(engine, event, arguments.request, limit, call));
                      // Cursor shows no message from this hook, but keeps its errors in a log.
                      if (event.dialect == HookEvent::Dialect::kCursor && !answer.message.empty()) {
                        Complain(answer.message);
                        return 0;
                      }
                      RETURN_IF_ERROR(Print(event.Render(answer)));
                      return 0;
                    });
}

}  // namespace

void TellThroughHook(std::string_view trouble) {
  const std::string message =
      "Patchvet did not judge this work: " + Secrets::OfHost().Mask(trouble);
  Print(HookEvent().Render({.message = message})).IgnoreError();
}

void AddHookCommand(const flags::Command& program) {
  const auto arguments = std::make_shared<HookArguments>();
  const flags::Command job =
      program.Add("hook", "Answer one event of a coding agent, which comes on standard input");
  job.Text("--time-limit", "TIME", &arguments->time_limit,
           "Give no verdict after this (default: 9m30s, or 55s for Gemini CLI and Cursor)");
  AddFlags(job, JobKind::VERIFY,
           {FieldGroup::OPERAND, FieldGroup::JUDGING, FieldGroup::SANDBOX, FieldGroup::RECORDING},
           *arguments);
  job.Footer("It always exits with 0, and prints one JSON document or nothing.");
  job.Does([arguments] { return RunHook(*arguments); });
}

}  // namespace patchvet::cli
