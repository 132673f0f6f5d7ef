// node:test, Jest, Vitest, Mocha, tape and Bun, and any other command of a JavaScript project.
#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/node/node_roles.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/script_checks.h"
#include "ecosystems/node/skip_markers.h"
#include "project/test_names.h"
#include "runners/any_command.h"
#include "runners/captures.h"
#include "runners/hooked_runner.h"
#include "syntax/language.h"

namespace patchvet::node {
namespace {

using syntax::IsOneOf;

constexpr std::string_view kInstalledRunners = "ava bun jest mocha tap tape ts-mocha vitest";

constexpr Hooks kNodeHooks = {
    .variable = "NODE_OPTIONS",
    .option = "--require={}/patchvet_node.cjs",
    .list_on_request = true,
    .may_stay_silent = true,
    .canary = "one is two",  // As patchvet_planted.cjs has it.
};

// For a package without a script for its tests.
constexpr std::pair<std::string_view, std::string_view> kDefaultCommands[] = {
    {"vitest", "npx vitest run"},
    {"jest", "npx jest"},
    {"mocha", "npx mocha"},
    {"tape", "npx tape 'test/**/*.js'"},
};

// The hooks tell of an error when it is thrown, before the runner has made anything of it.
void DropUnhandledThatFailed(SuiteRun& suite) {
  auto& errors = *suite.mutable_unhandled();
  ForEachResult(suite, [&](const v1::TestResult& result) {
    const auto is_shown = [&](const v1::TestResult& error) {
      return result.status() == v1::TestStatus::FAILED && result.exception() == error.exception() &&
             result.message().ends_with(error.message());
    };
    errors.erase(std::remove_if(errors.begin(), errors.end(), is_shown), errors.end());
  });
}

// A process that has filled its heap aborts without a word to the hooks.
void NoteFullHeap(SuiteRun& suite) {
  if (!Contains(suite.run().stderr() + suite.run().stdout(), "JavaScript heap out of memory"))
    return;
  ForEachResult(suite, [](v1::TestResult& result) {
    if (result.failure() != v1::Failure::CRASH) return;
    result.set_failure(v1::Failure::RESOURCE_LIMIT);
    result.mutable_message()->insert(0, "Node ran out of memory: ");
  });
}

// As tsc prints them in a step before the tests, and as ts-node and ts-jest throw them.
void AddTypeScriptErrors(SourcePlaces places, std::string_view project, SuiteRun& suite) {
  static const LazyRE2 kError = {
      R"((?m)^(.+?\.[cm]?tsx?)[(:](\d+)[,:](\d+)\)?:? (?:- )?error:? (TS\d+: .*))"};
  for (v1::TestResult& problem : *suite.mutable_problems()) {
    const bool before_tests = problem.failure() == v1::Failure::ENVIRONMENT;
    if (!before_tests && problem.failure() != v1::Failure::BUILD) continue;
    const std::string& text = before_tests ? suite.run().stdout() : problem.message();
    for (const auto& [path, line, column, message] : AllMatches<4>(text, *kError)) {
      problem.set_failure(v1::Failure::BUILD);
      const std::string file = places.InTree(path, project).value_or("");
      places.AddBuildError({file, NumberIn(line), NumberIn(column)}, message, suite);
    }
  }
}

// As a task runner or a script of the project's own would, where the project has one installed.
bool MayHideARunner(const TestPlan& plan, const FileTree& tree) {
  const auto prints_tap = [](const PlannedStep& step) { return IsOneOf(step.words[0], "ava tap"); };
  return std::ranges::none_of(plan.steps, prints_tap) &&
         std::ranges::any_of(plan.steps, [&](const PlannedStep& step) {
           return std::ranges::any_of(kDefaultCommands, [&](const auto& usual) {
             return DependsOn(tree, step.folder, usual.first);
           });
         });
}

class NodeRunner final : public HookedRunner {
 public:
  // The last argument of `invocation` is the script.
  NodeRunner(const RunnerChoice& choice, std::string text, const TestPlan& plan,
             Invocation invocation)
      : HookedRunner(choice, std::move(text), std::move(invocation), kNodeHooks),
        roles_(text_, plan, choice.base, choice.project),
        reports_(choice.reports),
        guessed_(!plan.HasRunner() && MayHideARunner(plan, choice.base)),
        hooked_((plan.HasRunner() || guessed_) && reports_.empty()),
        node_test_(plan.Uses(kNodeTest)) {
    // Or runners would watch for changes, and write the snapshots that are missing.
    invocation_.env.insert(invocation_.env.begin(), "CI=true");
  }

  bool CanSelect() const override { return hooked_; }
  bool IdsArePaths() const override { return hooked_; }
  bool TracesOnlyReruns() const override { return hooked_; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    if (!hooked_ && IsReportFile(change, project_, reports_)) return FileRole::kTests;
    return roles_.RoleOf(change, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return NodeRoles::WithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    const PatchedTree patched(environment.base, request.changes);
    const TestPlan plan = PlanTests(text_, patched, project_);
    ASSIGN_OR_RETURN(SuiteRun suite, RunTests(plan, patched, environment, request));
    RETURN_IF_ERROR(RunChecks(plan, environment, request, suite));
    return suite;
  }

 private:
  absl::StatusOr<SuiteRun> RunTests(const TestPlan& plan, const FileTree& patched,
                                    const TestEnvironment& environment,
                                    const RunRequest& request) const {
    std::vector<std::string> argv = invocation_.argv;
    argv.back() = plan.script.empty() ? text_ : plan.script;
    if (!hooked_)
      return RunAnyCommand(environment, request, text_, std::move(argv), reports_,
                           /*selects=*/false);

    if (std::ranges::count(plan.steps, "", &PlannedStep::runner) > 0) {
      argv.insert(argv.begin(), {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_node.sh")});
    }
    const std::string preload = fmt::format(kNodeHooks.option, kSandboxLibraryFolder);
    ASSIGN_OR_RETURN(SuiteRun suite,
                     RunWith(environment, request,
                             {.argv = std::move(argv),
                              .env = {fmt::format("{}={}", kPreloadVariable, preload)},
                              .orders = {{"node_test", node_test_ || plan.Uses(kNodeTest)}},
                              .is_a_guess = guessed_}));
    DropUnhandledThatFailed(suite);
    NoteFullHeap(suite);
    NoteSkipMarkers(patched, project_, suite);
    AddTypeScriptErrors(SourcePlaces(patched, environment.root), project_, suite);
    return suite;
  }

  NodeRoles roles_;
  std::vector<std::string> reports_;
  bool guessed_;
  bool hooked_;
  bool node_test_;
};

std::string DetectIn(const FileTree& tree, const std::string& project) {
  const auto has_steps = [&](std::string_view command) {
    const TestPlan plan = PlanTests(command, tree, project);
    const auto does_something = [](const PlannedStep& step) {
      return !IsOneOf(step.words[0], ": echo exit true false");
    };
    return !plan.packages.empty() && std::ranges::any_of(plan.steps, does_something);
  };
  for (const char* command :
       {"npm test", "npm test --workspaces --if-present", "npm run test:unit"}) {
    if (has_steps(command)) return command;
  }
  bool has_tests = false;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    if (!IsScriptFile(path) || HasComponent(path, "node_modules") ||
        !(IsTestFile(path, project, tree) || Contains(BaseName(path), "test"))) {
      continue;
    }
    if (Imports(tree, path, kNodeTest)) return "node --test";
    if (Imports(tree, path, kBunTest)) return "bun test";
    has_tests = true;
  }
  for (const auto& [package, command] : kDefaultCommands) {
    if (has_tests && DependsOn(tree, project, package)) return std::string(command);
  }
  return "";
}

absl::Status AddPrograms(const TestPlan& plan, const std::string& root, Toolchain& toolchain) {
  const bool has_node = toolchain.Add("node").has_value();
  for (const PlannedStep& step : plan.steps) {
    const std::string program = UnquoteShellWord(step.words[0]);
    if (!step.runner.empty() && step.runner != kBunTest && !has_node) {
      return Unavailable("Node.js is not installed, or `node` is not on the PATH");
    }
    if (Contains(program, "/")) continue;
    const std::string own = JoinPath(JoinPath(root, step.folder), "node_modules/.bin/" + program);
    const bool found = toolchain.Add(own) || toolchain.Add(program);
    if (!found && IsOneOf(program, kInstalledRunners)) {
      return Unavailable(
          "{} is missing: it is neither in node_modules nor on the PATH. Install the "
          "project's dependencies",
          program);
    }
  }
  return absl::OkStatus();
}

std::string DetectNode(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string command = DetectIn(choice.base, choice.project);
  return command.empty() ? DetectIn(choice.patched, choice.project) : command;
}

bool RunsNode(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    return IsOneOf(BaseName(word), "bunx node npm npx pnpm tsx yarn") ||
           IsOneOf(BaseName(word), kInstalledRunners);
  });
}

// Runners look for tests in all the folders below them, and task runners in all workspaces. If the
// run shows otherwise, the package becomes a suite of its own.
bool CoversPackage(const RunnerChoice& outer, std::string_view command, std::string_view folder) {
  const TestPlan plan = PlanTests(command, outer.base, outer.project);
  if (plan.packages.contains(std::string(folder))) return true;
  if (std::ranges::count(WorkspacesOf(outer.base, outer.project), folder) == 0) return false;
  return std::ranges::any_of(plan.steps, [&](const PlannedStep& step) {
    return IsWithin(folder, step.folder) &&
           (!step.runner.empty() || IsOneOf(step.words[0], "ava lerna nx pnpm turbo yarn"));
  });
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeNodeRunner(const RunnerChoice& choice,
                                                           const ShellCommand& command,
                                                           Toolchain& toolchain) {
  TestPlan plan = PlanTests(command.text, choice.base, choice.project);
  // The patch may bring a project's first tests, with the script for them.
  const bool has_script = ReadPackage(choice.base, choice.project)["scripts"]["test"].present;
  if (!plan.HasRunner() && !has_script)
    plan = PlanTests(command.text, choice.patched, choice.project);
  RETURN_IF_ERROR(AddPrograms(plan, choice.root, toolchain));

  for (const char* manager : {"pnpm", "yarn", "bun"}) {
    const auto names_it = [&](const PlannedCheck& check) {
      return Contains(check.script, manager);
    };
    if (std::ranges::any_of(plan.checks, names_it)) toolchain.Add(manager);
  }

  ShellCommand through_shell{.text = command.text, .words = {"node"}, .needs_shell = true};
  for (const PlannedStep& step : plan.steps) {
    through_shell.words.insert(through_shell.words.end(), step.words.begin(), step.words.end());
  }
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(through_shell, choice.before, choice.env, toolchain));
  return std::make_unique<NodeRunner>(choice, command.text, plan, std::move(invocation));
}

}  // namespace

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kRunners[] = {{.precedence = 2,
                                             .detect = DetectNode,
                                             .understands = RunsNode,
                                             .make = MakeNodeRunner,
                                             .covers = CoversPackage}};
  return kRunners;
}

}  // namespace patchvet::node
