#include "runners/command_line.h"

#include <algorithm>
#include <optional>

#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr std::string_view kBuiltIns[] = {".",      "!",   "{",  "cd",  "exec",   "exit",
                                          "export", "for", "if", "set", "source", "while"};

bool IsAssignment(std::string_view word) {
  return Contains(word, "=") && IsVariableName(word.substr(0, word.find('=')));
}

}  // namespace

bool IsVariableName(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

absl::StatusOr<ShellCommand> ShellCommand::Parse(std::string_view text) {
  ShellCommand command{.text = std::string(Trim(text))};
  text = command.text;
  std::optional<std::string> word;
  const auto end_word = [&] {
    if (!word) return;
    (command.words.empty() && IsAssignment(*word) ? command.env : command.words).push_back(*word);
    word.reset();
  };
  const auto append = [&](std::string_view part) { (word ? *word : word.emplace()) += part; };

  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view c = text.substr(i, 1);
    if (quote != '\'' && Contains("$`\\", c)) command.needs_shell = true;
    if (quote != '\'' && c == "\\") {
      append(text.substr(++i, 1));
    } else if (quote != 0 ? c[0] == quote : Contains("'\"", c)) {
      quote = quote != 0 ? '\0' : c[0];
      append("");
    } else if (quote == 0 && Contains(" \t\n;&|<>()", c)) {
      command.needs_shell |= !Contains(" \t", c);
      end_word();
    } else {
      command.needs_shell |= quote == 0 && Contains("*?~#", c);
      append(c);
    }
  }
  end_word();
  if (quote != 0) return InvalidArgument("a quote is left open in the test command `{}`", text);
  if (command.words.empty()) return InvalidArgument("the test command names no program");
  command.needs_shell |= std::ranges::count(kBuiltIns, command.words[0]) > 0;
  return command;
}

absl::StatusOr<std::vector<std::string>> ResolveCommand(const ShellCommand& command,
                                                        Toolchain& toolchain) {
  const std::string& program = command.words[0];
  const std::optional<std::string> found = toolchain.Add(program);
  toolchain.AddForCommand(command.words);
  if (command.needs_shell) return std::vector<std::string>{"/bin/sh", "-c", command.text};
  if (!found && !Contains(program, "/")) {
    return Unavailable("the test command's program `{}` is not installed, or is not on the PATH",
                       program);
  }
  std::vector<std::string> argv = command.words;
  argv[0] = found.value_or(program);
  return argv;
}

absl::StatusOr<Invocation> PlanInvocation(const ShellCommand& command, const std::string& before,
                                          const std::vector<std::string>& users_env,
                                          Toolchain& toolchain) {
  // A fork server cannot change the seed, so a fresh start must not either.
  Invocation invocation{.env = {fmt::format("{}0", kHashSeed)}, .direct = !command.needs_shell};
  invocation.env.insert(invocation.env.end(), users_env.begin(), users_env.end());
  if (!command.needs_shell) {
    invocation.env.insert(invocation.env.end(), command.env.begin(), command.env.end());
  }
  ASSIGN_OR_RETURN(invocation.argv, ResolveCommand(command, toolchain));
  if (Trim(before).empty()) return invocation;

  if (const auto first = ShellCommand::Parse(before); first.ok()) {
    ResolveCommand(*first, toolchain).IgnoreError();
  }
  // 126 says that the tests never started.
  constexpr const char* kScript =
      R"(eval "$PATCHVET_BEFORE" || { echo "the 'before' command failed with $?" >&2; exit 126; }; exec "$@")";
  invocation.argv.insert(invocation.argv.begin(), {"/bin/sh", "-c", kScript, "sh"});
  invocation.env.push_back("PATCHVET_BEFORE=" + before);
  invocation.direct = false;
  return invocation;
}

std::vector<std::string> ResolveArguments(std::vector<std::string> argv, Toolchain& toolchain) {
  const std::optional<std::string> found = toolchain.Add(argv.at(0));
  toolchain.AddForCommand(argv);
  if (found) argv[0] = *found;
  return argv;
}

}  // namespace patchvet
