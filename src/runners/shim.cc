#include "runners/shim.h"

#include <algorithm>

#include "base/embedded_files.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "runners/ending.h"

namespace patchvet {
namespace {

std::string ShimPath(std::string_view name) {
  return JoinPath(JoinPath(kSandboxRunFolder, "shim"), name);
}

// The word that names the tool, before its own options and `test`.
std::vector<std::string>::const_iterator FindTool(const std::vector<std::string>& words,
                                                  std::string_view tool) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (BaseName(*word) != tool) continue;
    auto next = word + 1;
    while (next != words.end() && (next->starts_with('+') || next->starts_with('-'))) ++next;
    if (next != words.end() && *next == "test") return word;
  }
  return words.end();
}

}  // namespace

bool RunsToolsTests(const ShellCommand& command, std::string_view tool) {
  const auto word = FindTool(command.words, tool);
  if (word == command.words.end()) return false;
  if (!command.needs_shell && word == command.words.begin()) return true;
  const auto hides_shim = [](const std::string& other) {
    return other.starts_with("PATH=") && !other.starts_with("PATH=$PATH");
  };
  return *word == tool && std::ranges::none_of(command.words, hides_shim) &&
         std::ranges::none_of(command.env, hides_shim);
}

absl::StatusOr<Invocation> PlanShimmed(const RunnerChoice& choice, ShellCommand command,
                                       std::string_view tool, Toolchain& toolchain) {
  const bool leads = !command.needs_shell && BaseName(command.words[0]) == tool;
  const std::string named = leads ? command.words[0] : std::string(tool);
  const std::optional<std::string> real = toolchain.Add(named);
  if (!real) {
    return Unavailable("the test command's program `{}` is not installed, or is not on the PATH",
                       named);
  }
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  if (leads) {
    invocation.argv[invocation.argv.size() - command.words.size()] =
        ShimPath(JoinPath("bin", tool));
  }
  invocation.env.push_back("PATCHVET_TOOL=" + *real);
  return invocation;
}

std::string InEachFolder(const std::vector<std::string>& folders, std::string_view command) {
  std::vector<std::string> words;
  words.reserve(folders.size());
  for (const std::string& folder : folders) words.push_back(QuoteForShell("./" + folder));
  return fmt::format(
      R"(for d in {}; do [ ! -d "$d" ] || (cd "$d" && {}) || s=1; done; exit "${{s:-0}}")",
      Join(words, " "), command);
}

ShimmedRun::ShimmedRun(const TestEnvironment& environment, const RunRequest& request,
                       BuildOutputRules rules, std::vector<std::string> argv,
                       std::string_view scripts)
    : ToolRun(environment, request, std::move(rules), std::move(argv)) {
  const std::string path = ValueIn(command().env, "PATH").value_or(std::string(kSandboxPath));
  Set("PATH", fmt::format("{}:{}", ShimPath("bin"), path));
  Set("PATCHVET_ROOT", environment.root);
  Tell("shim.sh", std::string(EmbeddedFile("runners/shim.sh")));
  for (const auto& [name, text] : EmbeddedFolder(scripts)) {
    // What stands in for the tool has its very name.
    const std::string_view file = name.starts_with("bin/") ? SplitOnce(name, ".").first : name;
    AddFile(JoinPath("shim", file), {FileMode::kExecutable, std::string(text)});
  }
}

void ShimmedRun::Tell(std::string_view name, std::string text) {
  AddFile(JoinPath("shim", name), {.content = std::move(text)});
}

absl::Status ShimmedRun::FollowScripts(std::function<void(std::string_view)> on_line) {
  using std::chrono::milliseconds;
  const milliseconds wall = policy().limits.wall;
  const auto now = std::chrono::floor<milliseconds>(std::chrono::system_clock::now());
  const auto deadline = now + wall - std::min(wall / 6, milliseconds(3000));
  Tell("deadline", fmt::format("{}\n", deadline.time_since_epoch().count()));
  RETURN_IF_ERROR(ToolRun::Follow(std::move(on_line)));
  KeepBuildOutput();
  suite().set_id_root(JoinPath(environment().root, environment().project));
  return absl::OkStatus();
}

int ShimmedRun::TakeExitCode(std::string_view digits) {
  const auto code = static_cast<int>(ParseNumber(digits).value_or(1));
  out_of_time_ |= code == kOutOfTime;
  return code;
}

v1::TestResult ShimmedRun::EarlyEnding(std::optional<int> code) const {
  v1::RunResult overdue;
  overdue.set_stopped_by(code == kOutOfTime ? v1::StoppedBy::TIMEOUT : v1::StoppedBy::NONE);
  return ForcedEnding(code ? overdue : run(), limits()).value_or(EarlyExit(code.value_or(0)));
}

SuiteRun ShimmedRun::Finish(bool tool_started) && {
  if (out_of_time_) suite().mutable_run()->set_stopped_by(v1::StoppedBy::TIMEOUT);
  return std::move(*this).Collector::Finish({.started = tool_started});
}

}  // namespace patchvet
