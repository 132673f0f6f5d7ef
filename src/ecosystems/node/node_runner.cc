#include "ecosystems/node/node_runner.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/node/node_roles.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/skip_markers.h"
#include "ecosystems/node/step_kinds.h"
#include "ecosystems/node/test_plan.h"
#include "project/test_names.h"
#include "runners/exit_code_runner.h"
#include "runners/reports/hooked_run.h"
#include "runners/reports/project_frames.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using namespace node;
using syntax::IsOneOf;

constexpr std::string_view kInstalledRunners = "ava jest mocha tap tape ts-mocha vitest";

// As patchvet_planted.cjs has it.
constexpr const char* kPlantedName = "one is two";

// For a package without a script for its tests.
constexpr std::pair<std::string_view, std::string_view> kUsualCommands[] = {
    {"vitest", "npx vitest run"},
    {"jest", "npx jest"},
    {"mocha", "npx mocha"},
    {"tape", "npx tape 'test/**/*.js'"},
};

std::string ValueOf(const std::vector<std::string>& env, const std::string& name) {
  std::string value;
  for (const std::string& variable : env) {
    if (variable.starts_with(name + '=')) value = variable.substr(name.size() + 1);
  }
  return value;
}

// As tsc prints them in a step before the tests, and as ts-node and ts-jest throw them.
void AddTypeScriptErrors(const ProjectFrames& places, SuiteRun& suite) {
  static const LazyRE2 kError = {
      R"((?m)^(.+?\.[cm]?tsx?)[(:](\d+)[,:](\d+)\)?:? (?:- )?error:? (TS\d+: .*))"};
  constexpr int kMostErrors = 50;
  std::set<std::string> seen;
  for (v1::TestResult& problem : *suite.mutable_problems()) {
    const bool before_tests = problem.failure() == v1::Failure::ENVIRONMENT;
    if (!before_tests && problem.failure() != v1::Failure::BUILD) continue;
    re2::StringPiece text(before_tests ? suite.run().stdout() : problem.message());
    std::string path;
    std::string message;
    uint32_t line = 0;
    uint32_t column = 0;
    while (RE2::FindAndConsume(&text, *kError, &path, &line, &column, &message)) {
      problem.set_failure(v1::Failure::BUILD);
      if (suite.build_errors_size() == kMostErrors ||
          !seen.insert(fmt::format("{}:{}:{}", path, line, message)).second) {
        continue;
      }
      *suite.add_build_errors() = MakeFinding({.rule = "build-error",
                                               .failure = v1::Failure::BUILD,
                                               .path = places.InTree(path),
                                               .line = line,
                                               .column = column,
                                               .message = message});
    }
  }
}

// As a task runner or a script of the project's own would, where the project has one installed.
bool MayHideARunner(const TestPlan& plan, const FileTree& tree) {
  const auto prints_tap = [](const PlannedStep& step) { return IsOneOf(step.words[0], "ava tap"); };
  return std::ranges::none_of(plan.steps, prints_tap) &&
         std::ranges::any_of(plan.steps, [&](const PlannedStep& step) {
           return std::ranges::any_of(kUsualCommands, [&](const auto& usual) {
             return DependsOn(tree, step.folder, usual.first);
           });
         });
}

class NodeRunner final : public TestRunner {
 public:
  NodeRunner(const RunnerChoice& choice, std::string text, const TestPlan& plan,
             Invocation invocation)
      : text_(std::move(text)),
        invocation_(std::move(invocation)),
        roles_(text_, plan, choice.base, choice.project),
        project_(choice.project),
        reports_(choice.reports),
        guessed_(!plan.HasRunner() && MayHideARunner(plan, choice.base)),
        hooked_((plan.HasRunner() || guessed_) && reports_.empty()),
        node_test_(plan.Uses(kNodeTest)) {
    // Or runners would watch for changes, and write the snapshots that are missing.
    invocation_.env.insert(invocation_.env.begin(), "CI=true");
  }

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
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

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    const PatchedTree patched(bench.base, request.changes);
    const TestPlan plan = PlanTests(text_, patched, project_);
    std::vector<std::string> argv = invocation_.argv;
    argv.back() = plan.script.empty() ? text_ : plan.script;
    if (!hooked_) return RunAnyCommand(bench, request, text_, std::move(argv), reports_);

    if (std::ranges::count(plan.steps, "", &PlannedStep::runner) > 0) {
      argv.insert(argv.begin(), {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_node.sh")});
    }
    const std::string preload = "--require=" + JoinPath(kSandboxLibraryFolder, "patchvet_node.cjs");
    const std::string given = ValueOf(bench.env, "NODE_OPTIONS");
    ASSIGN_OR_RETURN(SuiteRun suite,
                     RunHooked(bench, request,
                               {.argv = std::move(argv),
                                .env = {fmt::format("NODE_OPTIONS={} {}", preload, given),
                                        fmt::format("{}={}", kPreloadVariable, preload)},
                                .fallback_id = guessed_ ? text_ : "",
                                .node_test = node_test_ || plan.Uses(kNodeTest),
                                .planted = kPlantedName}));
    NoteSkipMarkers(patched, project_, suite);
    AddTypeScriptErrors(ProjectFrames(patched, bench.root, project_), suite);
    return suite;
  }

 private:
  std::string text_;
  Invocation invocation_;  // Its last argument is the script.
  NodeRoles roles_;
  std::string project_;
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
    has_tests = true;
  }
  for (const auto& [package, command] : kUsualCommands) {
    if (has_tests && DependsOn(tree, project, package)) return std::string(command);
  }
  return "";
}

absl::Status AddPrograms(const TestPlan& plan, const std::string& root, Toolchain& toolchain) {
  const bool has_node = toolchain.Add("node").has_value();
  for (const PlannedStep& step : plan.steps) {
    const std::string program = Unquoted(step.words[0]);
    if (!step.runner.empty() && !has_node) {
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

}  // namespace

std::string DetectNode(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string command = DetectIn(choice.base, choice.project);
  return command.empty() ? DetectIn(choice.patched, choice.project) : command;
}

bool RunsNode(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    return IsOneOf(BaseName(word), "node npm npx pnpm tsx yarn") ||
           IsOneOf(BaseName(word), kInstalledRunners);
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

  ShellCommand through_shell{.text = command.text, .words = {"node"}, .needs_shell = true};
  for (const PlannedStep& step : plan.steps) {
    through_shell.words.insert(through_shell.words.end(), step.words.begin(), step.words.end());
  }
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(through_shell, choice.before, choice.env, toolchain));
  return std::make_unique<NodeRunner>(choice, command.text, plan, std::move(invocation));
}

}  // namespace patchvet

std::span<const patchvet::RunnerKind> patchvet::node::Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.precedence = 2, .detect = DetectNode, .understands = RunsNode, .make = MakeNodeRunner}};
  return kKinds;
}
