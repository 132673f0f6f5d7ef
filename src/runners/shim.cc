#include "runners/shim.h"

#include <algorithm>
#include <map>

#include "base/embedded_files.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "runners/ending.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;
using v1::Failure;
using v1::TestStatus;

constexpr size_t kLongestReport = 512 << 20;
constexpr size_t kLongestLine = 16 << 20;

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

std::optional<std::string> ValueIn(const std::vector<std::string>& env, std::string_view name) {
  const std::string start = fmt::format("{}=", name);
  for (auto variable = env.rbegin(); variable != env.rend(); ++variable) {
    if (variable->starts_with(start)) return variable->substr(start.size());
  }
  return std::nullopt;
}

ShimmedRun::ShimmedRun(const Workbench& bench, const RunRequest& request, ProductRules rules,
                       std::vector<std::string> argv)
    : bench_(bench),
      products_(bench, request, std::move(rules)),
      command_(products_.CommandOn(request.changes, std::move(argv))) {
  const std::string path = ValueIn(command_.env, "PATH").value_or(std::string(kSandboxPath));
  Set("PATH", fmt::format("{}:{}", ShimPath("bin"), path));
  AddScript("shim.sh", EmbeddedFile("runners/shim.sh"));
}

void ShimmedRun::Write(std::string path, File file) {
  command_.writes.push_back({std::move(path), &files_.emplace_back(std::move(file))});
}

void ShimmedRun::AddScript(std::string_view name, std::string_view text) {
  Write(ShimPath(name), {FileMode::kExecutable, std::string(text)});
}

void ShimmedRun::AddOrder(std::string_view name, std::string text) {
  Write(ShimPath(name), {.content = std::move(text)});
}

void ShimmedRun::AddToTree(std::string_view path, File file) {
  Write(JoinPath(bench_.root, path), std::move(file));
}

void ShimmedRun::Default(std::string_view name, std::string_view value) {
  if (!ValueIn(command_.env, name)) Set(name, value);
}

void ShimmedRun::Set(std::string_view name, std::string_view value) {
  const std::string start = fmt::format("{}=", name);
  std::erase_if(command_.env, [&](const std::string& other) { return other.starts_with(start); });
  command_.env.push_back(fmt::format("{}{}", start, value));
}

absl::StatusOr<v1::RunResult> ShimmedRun::Run(
    const std::function<void(std::string_view)>& on_line) {
  const milliseconds margin = std::min(limits().wall / 6, milliseconds(3000));
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const milliseconds deadline = std::chrono::floor<milliseconds>(now) + limits().wall - margin;
  AddOrder("deadline", fmt::format("{}\n", deadline.count()));

  ASSIGN_OR_RETURN(SandboxedProcess process,
                   bench_.sandbox->get().Start(products_.policy(), command_));
  std::string pending;
  size_t total = 0;
  ASSIGN_OR_RETURN(v1::RunResult run, bench_.Await(process, [&](std::string_view bytes) {
    total += bytes.size();
    while (total <= kLongestReport && !bytes.empty()) {
      const size_t end = bytes.find('\n');
      if (pending.size() < kLongestLine) pending += bytes.substr(0, end);
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      on_line(pending);
      pending.clear();
    }
  }));
  products_.Keep(process, run);
  return run;
}

v1::TestResult EarlyEnding(int code, const Limits& limits) {
  constexpr int kSignalled = 128;
  constexpr int kLastSignal = 64;
  v1::RunResult as_run;
  as_run.set_stopped_by(code == kOutOfTime ? v1::StoppedBy::TIMEOUT : v1::StoppedBy::NONE);
  if (code > kSignalled && code <= kSignalled + kLastSignal) as_run.set_signal(code - kSignalled);
  if (std::optional<v1::TestResult> forced = ForcedEnding(as_run, limits))
    return *std::move(forced);
  return FailureWithOutput(
      code == 0 ? Failure::TAMPERING : Failure::CRASH,
      fmt::format("the run exited with {} before its tests had reported", code), as_run);
}

void MergeRepeats(SuiteRun& suite) {
  const auto rank = [](const v1::TestResult& result) {
    constexpr TestStatus::Value kOrder[] = {TestStatus::SKIPPED, TestStatus::PASSED,
                                            TestStatus::NOT_RUN, TestStatus::FAILED};
    return std::ranges::find(kOrder, result.status()) - kOrder;
  };
  google::protobuf::RepeatedPtrField<v1::TestResult> all;
  all.Swap(suite.mutable_results());
  std::map<std::string, int> index;
  for (v1::TestResult& result : all) {
    const auto [found, is_new] = index.try_emplace(result.id(), suite.results_size());
    if (is_new) {
      *suite.add_results() = std::move(result);
    } else if (rank(result) > rank(suite.results(found->second))) {
      *suite.mutable_results(found->second) = std::move(result);
    }
  }
}

void ExplainEnding(bool tool_started, const Limits& limits, SuiteRun& suite) {
  const v1::RunResult& run = suite.run();
  const auto failed = [](const v1::TestResult& result) {
    return result.status() == v1::TestStatus::FAILED;
  };
  if (std::optional<v1::TestResult> forced = ForcedEnding(run, limits)) {
    const auto shows_it = [&](const v1::TestResult& result) {
      return result.failure() == forced->failure();
    };
    if (std::ranges::none_of(suite.results(), shows_it) &&
        std::ranges::none_of(suite.problems(), shows_it)) {
      *suite.add_problems() = *std::move(forced);
    }
  } else if (run.exit_code() == 0 && !tool_started) {
    *suite.add_problems() = FailureWithOutput(
        Failure::TAMPERING, "the command exited with 0 before it had started the tests", run);
  } else if (run.exit_code() != 0 && std::ranges::none_of(suite.results(), failed) &&
             std::ranges::none_of(suite.problems(), failed)) {
    const Failure::Value failure = NeverStarted(run)               ? Failure::ENVIRONMENT
                                   : !suite.build_errors().empty() ? Failure::BUILD
                                                                   : Failure::EXCEPTION;
    *suite.add_problems() = FailureWithOutput(
        failure, fmt::format("the command exited with {} although no test failed", run.exit_code()),
        run);
  }
}

}  // namespace patchvet
