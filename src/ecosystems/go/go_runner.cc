#include "ecosystems/go/go_runner.h"

#include <set>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_tree.h"
#include "runners/command_runner.h"
#include "syntax/parser.h"

namespace patchvet::go {
namespace {

constexpr std::string_view kDefaultCommand = "go test ./...";

class GoTestRunner final : public CommandRunner {
 public:
  GoTestRunner(const RunnerChoice& choice, std::string text, Invocation invocation)
      : CommandRunner(choice, std::move(text), std::move(invocation)), more_(BuildsFor(choice)) {}

  std::string Variant() const override {
    std::string text;
    for (const GoBuild& build : more_) {
      text += fmt::format("{} {} {} {}\n", build.module, Join(build.tags, ","),
                          Join(build.Variables(), " "), Join(build.packages, " "));
    }
    return text;
  }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return go::RoleOf(change, project_, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return go::WithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    const KeptBuilds builds = BuildCache(environment, request.changes,
                                         ValueIn(invocation_.env, "PATCHVET_TOOL").value_or(""));
    ShimmedRun run(environment, request, builds.rules, invocation_.argv, "ecosystems/go/shim");
    run.SetAll(builds.env);
    run.Default("GOTOOLCHAIN", "local");
    return CollectResults(run, PlanRun(run, more_), more_);
  }

 private:
  std::vector<GoBuild> more_;
  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

std::string DetectGoTest(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::set<std::string> used = ModulesOfWorkspace(choice.base, choice.project);
  std::set<std::string> modules = ModulesOfWorkspace(choice.patched, choice.project);
  if (!used.empty() && used == modules) {
    std::string command = "go test";
    for (const std::string& module : used)
      command += ' ' + QuoteForShell(JoinPath("./" + module, "..."));
    return command;
  }
  if (modules.empty()) modules = ModulesWithTests(choice.patched, choice.project);
  modules.merge(used.empty() ? ModulesWithTests(choice.base, choice.project) : std::set(used));
  if (modules.empty() && choice.base.Mode(JoinPath(choice.project, "go.mod"))) modules.emplace();
  if (modules.empty()) return "";
  const std::optional<std::string> own = FolderHolding(choice.base, choice.project, "go.mod");
  const bool is_apart = used.empty() && own && IsOutsideWorkspace(choice.base, *own);
  const std::string command = fmt::format("{}{}", is_apart ? "GOWORK=off " : "", kDefaultCommand);
  return modules == std::set<std::string>{""}
             ? command
             : InEachFolder({modules.begin(), modules.end()}, command);
}

// The runner adds the modules that the command leaves out, if the change reaches them. Those among
// the tests' data or vendored code are no suites.
bool CoversModule(const RunnerChoice& outer, std::string_view /*command*/,
                  std::string_view folder) {
  const std::string below = RelativePath(folder, outer.project);
  return !IsIgnored(folder, outer.project) || HasComponent(below, "testdata") ||
         HasComponent(below, "vendor");
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeGoTest(const RunnerChoice& choice,
                                                       const ShellCommand& command,
                                                       Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation, PlanShimmed(choice, command, "go", toolchain));
  return std::make_unique<GoTestRunner>(choice, command.text, std::move(invocation));
}

}  // namespace

KeptBuilds BuildCache(const TestEnvironment& environment, const ChangeSet& /*changes*/,
                      const std::string& tool) {
  const std::string folder = JoinPath(kWorkFolder, "go-build");
  // The cache's index of packages goes by sizes and times, and all bases have the same time.
  const std::string debug = ValueIn(environment.env, "GODEBUG").value_or("");
  return {.rules = {.folders = {folder},
                    .survives_killing = true,
                    .keyed_by_content = true,
                    .tool = tool},
          .env = {"GOCACHE=" + JoinPath(environment.root, folder),
                  "GODEBUG=" + (debug.empty() ? "goindex=0" : debug + ",goindex=0")}};
}

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kGoTest{
      .detect = DetectGoTest,
      .understands = [](const ShellCommand& command) { return RunsToolsTests(command, "go"); },
      .make = MakeGoTest,
      .holds_tests = [](const std::string& path, std::string_view, const FileTree&,
                        size_t) { return IsTestFile(path); },
      .covers = CoversModule};
  return {&kGoTest, 1};
}

}  // namespace patchvet::go
