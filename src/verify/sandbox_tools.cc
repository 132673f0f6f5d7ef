#include "verify/sandbox_tools.h"

#include "ecosystems/go/go_cache.h"
#include "ecosystems/rust/cargo_cache.h"
#include "runners/command_line.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::RunResult> RunOn(const Workbench& bench, const ChangeSet& changes,
                                    const Tools::Command& command, Tools& tools) {
  const Command given{.argv = command.argv, .env = command.env, .input = command.input};
  if (command.builder == "go") {
    return RunWithKeptBuilds(
        bench, changes, given,
        {go::CacheRules(tools.Find("go").value_or("")), go::CacheVariables(bench)});
  }
  if (command.builder == "cargo") {
    return RunWithKeptBuilds(bench, changes, given, cargo::BuildsOfAnotherCommand(bench, changes));
  }
  Command run = bench.CommandOn(changes, command.argv);
  run.env.insert(run.env.end(), command.env.begin(), command.env.end());
  run.input = command.input;
  ASSIGN_OR_RETURN(SandboxedProcess process, bench.sandbox->get().Start(bench.policy, run));
  return bench.Await(process);
}

}  // namespace

const Toolchain& SandboxTools::ProjectToolchain() {
  std::call_once(detected_, [this] {
    toolchain_ = job_.NewToolchain();
    // The interpreter that the tests will use. What is wrong with the command is found later.
    if (const auto command = ShellCommand::Parse(job_.settings.test_command); command.ok()) {
      ResolveCommand(*command, *toolchain_).IgnoreError();
    }
    toolchain_->AddPython("pytest");
  });
  return *toolchain_;
}

std::optional<std::string> SandboxTools::Find(std::string_view program) {
  if (program == "python") {
    const std::optional<Python>& python = ProjectToolchain().python();
    return python ? std::optional(python->executable) : std::nullopt;
  }
  Toolchain toolchain = ProjectToolchain();
  std::optional<std::string> path = toolchain.Add(program);
  const std::lock_guard lock(mutex_);
  if (path) by_program_.try_emplace(*path, std::move(toolchain));
  return path;
}

std::vector<std::string> SandboxTools::ImportFolders(std::string_view interpreter) {
  const std::optional<Python>& python = ProjectToolchain().python();
  if (interpreter != "python" || !python) return {};
  std::vector<std::string> folders = python->package_folders;
  folders.insert(folders.begin(), python->standard_library);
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
  if (argv[0] != Find("python")) ResolveArguments(argv, toolchain);
  return toolchain;
}

absl::StatusOr<v1::RunResult> SandboxTools::Run(Side side, const Tools::Command& command) {
  if (command.argv.empty()) return InvalidArgument("a gate gave no command to run");
  ASSIGN_OR_RETURN(const Workbench bench,
                   job_.ToolBench(job_.base.get(), ToolchainFor(command.argv)));
  const ChangeSet none;
  ASSIGN_OR_RETURN(v1::RunResult result,
                   RunOn(bench, side == Side::kPatched ? changes_ : none, command, *this));
  const std::lock_guard lock(mutex_);
  isolation_ = result.isolation();
  return result;
}

absl::StatusOr<std::string> SandboxTools::Ask(const std::vector<std::string>& argv,
                                              std::string_view question,
                                              std::chrono::milliseconds timeout) {
  if (argv.empty()) return InvalidArgument("a gate gave no command to run");
  if (job_.stop.stop_requested()) return Cancelled();
  ASSIGN_OR_RETURN(const Workbench bench, job_.ToolBench(nullptr, ToolchainFor(argv)));
  return bench.sandbox->Ask(bench.policy, bench.CommandOn({}, argv), question, timeout);
}

v1::Isolation SandboxTools::isolation() const {
  const std::lock_guard lock(mutex_);
  return isolation_;
}

}  // namespace patchvet
