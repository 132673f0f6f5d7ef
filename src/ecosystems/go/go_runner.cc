#include "ecosystems/go/go_runner.h"

#include <set>

#include "base/embedded_files.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/go/go_cache.h"
#include "ecosystems/go/go_orders.h"
#include "ecosystems/go/go_report.h"
#include "ecosystems/go/go_roles.h"
#include "ecosystems/go/go_tree.h"
#include "runners/shim.h"

namespace patchvet {
namespace {

constexpr std::string_view kUsualCommand = "go test ./...";

class GoTestRunner final : public TestRunner {
 public:
  GoTestRunner(std::string text, std::string project, Invocation invocation)
      : text_(std::move(text)), project_(std::move(project)), invocation_(std::move(invocation)) {}

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
  bool CanSelect() const override { return true; }
  bool IdsArePaths() const override { return false; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return go::RoleOf(change, project_, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return go::WithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    const PatchedTree patched(bench.base, request.changes);
    const go::Orders orders(bench, request, patched);
    ShimmedRun run(bench, request,
                   go::CacheRules(ValueIn(invocation_.env, "PATCHVET_TOOL").value_or("")),
                   orders.Narrow(invocation_.argv));
    run.AddScript("bin/go", EmbeddedFile("ecosystems/go/go.sh"));
    run.AddScript("package.sh", EmbeddedFile("ecosystems/go/package.sh"));
    orders.GiveTo(run);
    run.Set("PATCHVET_ROOT", bench.root);
    for (const std::string_view variable : go::CacheVariables(bench)) {
      const size_t equals = variable.find('=');
      run.Set(variable.substr(0, equals), variable.substr(equals + 1));
    }
    run.Default("GOTOOLCHAIN", "local");

    go::Report report(bench, request, patched, orders.planted());
    ASSIGN_OR_RETURN(v1::RunResult result,
                     run.Run([&](std::string_view line) { report.ReadLine(line); }));
    return std::move(report).Finish(std::move(result), run.limits());
  }

 private:
  std::string text_;
  std::string project_;
  Invocation invocation_;
};

// The folders, from the project's, in which `./...` finds tests.
std::set<std::string> ModulesWithTests(const FileTree& tree, const std::string& project) {
  std::set<std::string> folders;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    if (!go::IsTestFile(path) || go::IsIgnored(path, project)) continue;
    if (const std::optional<std::string> module = go::NearestWith(tree, Parent(path), "go.mod")) {
      folders.insert(IsWithin(project, *module) ? "" : RelativePath(*module, project));
    }
  }
  return folders;
}

// The same for the modules that a go.work uses. The go command refuses to work in any others.
std::set<std::string> ModulesOfWorkspace(const FileTree& tree, const std::string& project) {
  std::set<std::string> folders;
  const std::optional<std::string> top = go::NearestWith(tree, project, "go.work");
  if (!top) return folders;
  const std::string work = tree.Read(JoinPath(*top, "go.work")).value_or(File{}).content;
  for (const go::Directive& use : go::ReadDirectives(work, "use")) {
    const std::string module = NormalPath(JoinPath(*top, use.words[0]));
    if (IsWithin(module, project)) folders.insert(RelativePath(module, project));
  }
  return folders;
}

}  // namespace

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
  return modules == std::set<std::string>{""}
             ? std::string(kUsualCommand)
             : InEachFolder({modules.begin(), modules.end()}, kUsualCommand);
}

bool RunsGoTest(const ShellCommand& command) { return RunsToolsTests(command, "go"); }

absl::StatusOr<std::unique_ptr<TestRunner>> MakeGoTestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation, PlanShimmed(choice, command, "go", toolchain));
  return std::make_unique<GoTestRunner>(command.text, choice.project, std::move(invocation));
}

}  // namespace patchvet
