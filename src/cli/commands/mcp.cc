#include <csignal>

#include "cli/commands/commands.h"
#include "cli/mcp/server.h"
#include "cli/session.h"

namespace patchvet::cli {

void AddMcpCommands(const flags::Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const flags::Command job = program.Add(
      "mcp",
      "Offer verify, check, apply and run to a coding agent, by MCP on standard input and output");
  AddFlags(job, JobKind::VERIFY,
           {FieldGroup::OPERAND, FieldGroup::JUDGING, FieldGroup::SANDBOX, FieldGroup::RECORDING},
           *arguments);
  job.Fields(arguments->request, {{"--model NAME", "Record runs as this model's"}});
  job.Footer("The flags hold for every call, and no argument of a tool can loosen them.");
  job.Does([arguments] {
    std::signal(SIGPIPE, SIG_IGN);  // A client that has gone is no reason to skip cleaning up.
    return WithEngine(arguments->options,
                      [&](Engine& engine, const Call& call) -> absl::StatusOr<int> {
                        ASSIGN_OR_RETURN(const auto project,
                                         mcp::ConfinedProject::Open(engine, arguments->request));
                        mcp::Serve(*project, call.stop);
                        return 0;
                      });
  });
}

}  // namespace patchvet::cli
