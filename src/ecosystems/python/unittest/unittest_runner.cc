#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/python/pytest/python_tree.h"
#include "ecosystems/python/runners.h"
#include "ecosystems/python/toolchain.h"
#include "project/classifier.h"
#include "runners/hooked_runner.h"

namespace patchvet::python {
namespace {

const LazyRE2 kModuleOption = {R"((\s)-m\s*unittest(\s|$|[;&|)]))"};

constexpr Hooks kUnittestHooks = {
    .list_on_request = true,
    .is_serial = true,
    .role_of = UnittestRoleOf,
    .before_run = [](ProtocolRun& run) { AddOrders(run, {run.collector.environment().project}); },
    .after_run = RefineFailures,
};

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
  return (start == project ? "" : " -s " + QuoteForShell(RelativePath(start, project))) +
         (all_usual ? "" : " -p '*test*.py'");
}

// Only where the project's Python lacks pytest, and the tests do not need it.
std::string DetectUnittest(const RunnerChoice& choice, Toolchain& toolchain) {
  const FileTree* tree = &choice.base;
  std::vector<std::string> modules = TestModules(*tree, choice.project);
  if (modules.empty()) {
    tree = &choice.patched;
    modules = TestModules(*tree, choice.project);
  }
  if (modules.empty()) return "";
  AddOwnInterpreter(toolchain);
  if (!toolchain.interpreter("python") ||
      python::HasPackage(*toolchain.interpreter("python"), "pytest"))
    return "";
  return "python3 -m unittest discover" + DiscoveryOptions(*tree, choice.project, modules);
}

// Whether it has `-m unittest`, after an interpreter or a wrapper such as `coverage run`.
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
  UseInterpreter(choice, toolchain, hooked);
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(hooked, choice.before, choice.env, toolchain));
  return std::make_unique<HookedRunner>(choice, command.text, std::move(invocation),
                                        kUnittestHooks);
}

}  // namespace

FileRole UnittestRoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  const bool is_package = BaseName(change.path) == "__init__.py";
  const std::string_view module = is_package ? Parent(change.path) : change.path;
  const bool shadows = BaseName(module) == (is_package ? "unittest" : "unittest.py") &&
                       !base.Mode(JoinPath(Parent(module), "__init__.py"));
  if (shadows && !change.before) return FileRole::kSettings;
  if (change.path.ends_with(".py")) return PytestRoleOf(change, project, base);
  return IsSurelyTest(change, project, base) ? FileRole::kTests : FileRole::kSource;
}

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

RunnerKind UnittestKind() {
  return {.precedence = 1,
          .detect = DetectUnittest,
          .understands = RunsUnittest,
          .make = MakeUnittestRunner};
}

}  // namespace patchvet::python
