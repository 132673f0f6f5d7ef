// Each file of this folder adds its commands to the program.
#pragma once

#include "flags/flags.h"

namespace patchvet::cli {

void AddJudgingCommands(const flags::Command& program);
void AddBacktestCommand(const flags::Command& program);
void AddRunCommands(const flags::Command& program);
void AddSolveCommands(const flags::Command& program);
void AddEvalCommands(const flags::Command& program);
void AddReportCommands(const flags::Command& program);
void AddCompareCommand(const flags::Command& program);
void AddPromoteCommand(const flags::Command& program);
void AddSplitCommand(const flags::Command& program);
void AddReviewCommand(const flags::Command& program);
void AddPruneCommand(const flags::Command& program);
void AddDispatchCommands(const flags::Command& program);
void AddServiceCommands(const flags::Command& program);
void AddMcpCommands(const flags::Command& program);
void AddInitCommand(const flags::Command& program);
void AddHookCommand(const flags::Command& program);
void AddHostCommands(const flags::Command& program);

// Prints what an agent shows to its user, and which blocks nothing.
void TellThroughHook(std::string_view trouble);

}  // namespace patchvet::cli
