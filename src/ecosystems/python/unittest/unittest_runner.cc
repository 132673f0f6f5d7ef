#include "ecosystems/python/unittest/unittest_runner.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/node/shell_words.h"
#include "ecosystems/python/pytest/python_tree.h"
#include "ecosystems/python/toolchain.h"
#include "project/classifier.h"
#include "runners/reports/hooked_run.h"

namespace patchvet {
namespace {

const LazyRE2 kModuleOption = {R"((\s)-m\s*unittest(\s|$|[;&|)]))"};

class UnittestRunner final : public TestRunner {
 public:
  UnittestRunner(std::string text, Invocation invocation, std::string project)
      : text_(std::move(text)), invocation_(std::move(invocation)), project_(std::move(project)) {}

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
  bool CanSelect() const override { return true; }
  bool IdsArePaths() const override { return false; }
  bool TracesOnlyReruns() const override { return true; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    const bool is_package = BaseName(change.path) == "__init__.py";
    const std::string_view module = is_package ? Parent(change.path) : change.path;
    const bool shadows = BaseName(module) == (is_package ? "unittest" : "unittest.py") &&
                         !base.Mode(JoinPath(Parent(module), "__init__.py"));
    if (shadows && !change.before) return FileRole::kSettings;
    if (change.path.ends_with(".py")) return PytestRoleOf(change, project_, base);
    return IsSurelyTest(change, project_, base) ? FileRole::kTests : FileRole::kSource;
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    const PatchedTree patched(bench.base, request.changes);
    // In parts, since the sandbox would translate the whole to the path of the run's copy.
    const std::string checkout = "PATCHVET_CHECKOUT=" + Join(Split(bench.root, '/'), "\n");
    return RunHooked(bench, request,
                     {.argv = invocation_.argv,
                      .env = {checkout},
                      .modules = ChangedModules(request.changes, patched, {project_})});
  }

 private:
  std::string text_;
  Invocation invocation_;
  std::string project_;
};

// The project's files of unittest's tests. None if any test needs pytest.
std::vector<std::string> TestModules(const FileTree& tree, const std::string& project) {
  static const LazyRE2 kNeedsPytest = {R"((?m)^((import|from) pytest\b|(async )?def test))"};
  std::vector<std::string> modules;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const bool is_named = BaseName(path).starts_with("test") || path.ends_with("_test.py");
    if (!path.ends_with(".py") || !is_named) continue;
    const std::string text = tree.Read(path).value_or(File{}).content;
    if (RE2::PartialMatch(text, *kNeedsPytest)) return {};
    if (Contains(text, "TestCase") || Contains(text, "unittest")) modules.push_back(path);
  }
  return modules;
}

// Discovery descends only through packages, so it must start where most tests' names do.
std::string DiscoveryOptions(const FileTree& tree, const std::string& project,
                             const std::vector<std::string>& modules) {
  std::map<std::string, size_t> starts;
  for (const std::string& path : modules) {
    std::string_view folder = Parent(path);
    while (folder != project && tree.Mode(JoinPath(folder, "__init__.py"))) folder = Parent(folder);
    ++starts[std::string(folder)];
  }
  const std::string start =
      std::ranges::max_element(starts, {}, [](const auto& entry) { return entry.second; })->first;
  const bool all_usual = std::ranges::all_of(
      modules, [](const std::string& path) { return BaseName(path).starts_with("test"); });
  return (start == project ? "" : " -s " + node::ShellQuoted(RelativePath(start, project))) +
         (all_usual ? "" : " -p '*test*.py'");
}

}  // namespace

std::string DetectUnittest(const RunnerChoice& choice, Toolchain& toolchain) {
  const FileTree* tree = &choice.base;
  std::vector<std::string> modules = TestModules(*tree, choice.project);
  if (modules.empty()) {
    tree = &choice.patched;
    modules = TestModules(*tree, choice.project);
  }
  if (modules.empty()) return "";
  // The project's own environment has its dependencies, which another Python with pytest lacks.
  if (std::ranges::any_of(toolchain.dependency_folders(), [](const std::string& folder) {
        return BaseName(folder) != "node_modules";
      })) {
    toolchain.Add("python3");
  }
  toolchain.AddInterpreter("python");
  if (!toolchain.interpreter("python") ||
      python::HasPackage(*toolchain.interpreter("python"), "pytest"))
    return "";
  return "python3 -m unittest discover" + DiscoveryOptions(*tree, choice.project, modules);
}

bool RunsUnittest(const ShellCommand& command) {
  // Within quotes, it is for another shell.
  const bool has_word = std::ranges::any_of(command.words, [](const std::string& word) {
    return word == "unittest" || word == "-munittest";
  });
  return has_word && RE2::PartialMatch(command.text, *kModuleOption);
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeUnittestRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain) {
  std::string text = command.text;
  RE2::GlobalReplace(&text, *kModuleOption,
                     fmt::format(R"(\1{}/patchvet_unittest.py\2)", kSandboxLibraryFolder));
  ASSIGN_OR_RETURN(ShellCommand hooked, ShellCommand::Parse(text));
  if (const std::optional<Interpreter>& python = toolchain.interpreter("python");
      python && choice.command.empty()) {
    hooked.words[0] = python->executable;
  }
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(hooked, choice.before, choice.env, toolchain));
  return std::make_unique<UnittestRunner>(command.text, std::move(invocation), choice.project);
}

}  // namespace patchvet
