#include "verify/sandbox_tools.h"

#include <algorithm>

#include "runners/command_line.h"
#include "runners/kept_builds.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::RunResult> RunOn(const TestEnvironment& environment, const ChangeSet& changes,
                                    const Tools::Command& command, Tools& tools) {
  const Command given{.argv = command.argv, .env = command.env, .input = command.input};
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (kind->kept_builds == nullptr || kind->programs.front() != command.builder) continue;
    const std::string tool = tools.Find(command.builder).value_or("");
    return RunWithKeptBuilds(environment, changes, given,
                             kind->kept_builds(environment, changes, tool));
  }
  Command run = environment.CommandOn(changes, command.argv);
  run.env.insert(run.env.end(), command.env.begin(), command.env.end());
  run.input = command.input;
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start(environment.policy, run));
  return environment.Await(process);
}

}  // namespace

const Toolchain& SandboxTools::ProjectToolchain() {
  std::call_once(detected_, [this] {
    toolchain_ = job_.NewToolchain();
    // The interpreter that the tests will use. What is wrong with the command is found later.
    if (const auto command = ShellCommand::Parse(job_.settings.test_command); command.ok()) {
      ResolveCommand(*command, *toolchain_).IgnoreError();
    }
    toolchain_->AddDefaultInterpreters();
  });
  return *toolchain_;
}

std::optional<std::string> SandboxTools::Find(std::string_view program) {
  if (const auto& chosen = ProjectToolchain().interpreter(program)) return chosen->executable;
  Toolchain toolchain = ProjectToolchain();
  std::optional<std::string> path = toolchain.Add(program);
  // It has an interpreter's name, but may be a version that is not supported.
  if (toolchain.interpreters().contains(program) && !toolchain.interpreter(program)) path.reset();
  const std::lock_guard lock(mutex_);
  if (path) by_program_.try_emplace(*path, std::move(toolchain));
  return path;
}

std::vector<std::string> SandboxTools::ImportFolders(std::string_view interpreter) {
  const std::optional<Interpreter>& chosen = ProjectToolchain().interpreter(interpreter);
  if (!chosen) return {};
  std::vector<std::string> folders = chosen->package_folders;
  folders.insert(folders.begin(), chosen->standard_library);
  return folders;
}

bool SandboxTools::HasInstalled(const std::string& path) {
  return ProjectToolchain().files().Exists(path);
}

// With what each program in `argv` needs, and no more, so that a sandbox is found again whatever
// else the gates have looked for.
Toolchain SandboxTools::ToolchainFor(const std::vector<std::string>& argv) {
  std::unique_lock lock(mutex_);
  // From the end, since a shell may stand before the program that matters.
  for (auto word = argv.rbegin(); word != argv.rend(); ++word) {
    const auto found = by_program_.find(*word);
    if (found != by_program_.end()) return found->second;
  }
  lock.unlock();
  Toolchain toolchain = ProjectToolchain();
  const auto runs_it = [&](const auto& one) {
    return one.second && one.second->executable == argv[0];
  };
  if (std::ranges::none_of(toolchain.interpreters(), runs_it)) ResolveArguments(argv, toolchain);
  return toolchain;
}

absl::StatusOr<v1::RunResult> SandboxTools::Run(Side side, const Tools::Command& command) {
  if (command.argv.empty()) return InvalidArgument("a gate gave no command to run");
  ASSIGN_OR_RETURN(const TestEnvironment environment,
                   job_.ToolEnvironment(job_.base.get(), ToolchainFor(command.argv)));
  const ChangeSet none;
  ASSIGN_OR_RETURN(v1::RunResult result,
                   RunOn(environment, side == Side::kPatched ? changes_ : none, command, *this));
  const std::lock_guard lock(mutex_);
  isolation_ = result.isolation();
  return result;
}

absl::StatusOr<std::string> SandboxTools::Ask(const std::vector<std::string>& argv,
                                              std::string_view question,
                                              std::chrono::milliseconds timeout) {
  if (argv.empty()) return InvalidArgument("a gate gave no command to run");
  if (job_.stop.stop_requested()) return Cancelled();
  ASSIGN_OR_RETURN(const TestEnvironment environment,
                   job_.ToolEnvironment(nullptr, ToolchainFor(argv)));
  return environment.sandbox->Ask(environment.policy, environment.CommandOn({}, argv), question,
                                  timeout);
}

v1::Isolation SandboxTools::isolation() const {
  const std::lock_guard lock(mutex_);
  return isolation_;
}

}  // namespace patchvet
