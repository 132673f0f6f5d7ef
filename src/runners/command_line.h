#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "toolchain/toolchain.h"

namespace patchvet {

// A command as people write it for a shell.
struct ShellCommand {
  // InvalidArgument if it is blank or a quote is left open.
  static absl::StatusOr<ShellCommand> Parse(std::string_view text);

  std::string text;
  std::vector<std::string> env;    // Leading NAME=value words.
  std::vector<std::string> words;  // The others, without their quotes.
  bool needs_shell = false;        // It has operators, expansions or several lines.
};

bool IsVariableName(std::string_view name);

// How a test command is started, after the user's `before` command if there is one.
struct Invocation {
  std::vector<std::string> argv;
  std::vector<std::string> env;
  bool direct = true;  // No shell stands between the sandbox and the command's program.
};

absl::StatusOr<Invocation> PlanInvocation(const ShellCommand& command, const std::string& before,
                                          const std::vector<std::string>& users_env,
                                          Toolchain& toolchain);

// The argv that runs `command`, with every toolchain that it names added to `toolchain`. A program
// with a relative path may be the project's own. Unavailable if the program is nowhere.
absl::StatusOr<std::vector<std::string>> ResolveCommand(const ShellCommand& command,
                                                        Toolchain& toolchain);

// The same for an argv. A program that is nowhere is left for exec to report.
std::vector<std::string> ResolveArguments(std::vector<std::string> argv, Toolchain& toolchain);

}  // namespace patchvet
