#include "ecosystems/jvm/gradle_runner.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/jvm/builds.h"
#include "ecosystems/jvm/test_events.h"
#include "runners/any_command.h"
#include "runners/command_runner.h"
#include "syntax/parser.h"

namespace patchvet::jvm {
namespace {

constexpr BuildTool kGradle = {.name = "Gradle",
                               .program = "gradle",
                               .reports = "**/build/test-results/**/TEST-*.xml",
                               .output_folder = "build"};

// In each module's `build`: what the compilers and the archivers write. Gradle knows all that these
// are made from, which may not hold of a build's own tasks.
constexpr std::string_view kGradleOutput[] = {
    "classes", "resources", "libs", "kotlin", "tmp", "generated/sources/annotationProcessor"};

std::string Launcher() { return JoinPath(kSandboxLibraryFolder, "patchvet_gradle.sh"); }

bool IsGradle(const std::string& word) { return syntax::IsOneOf(BaseName(word), "gradle gradlew"); }

BuildOutputRules GradleOutput(const TestEnvironment& environment) {
  BuildOutputRules rules{
      .folders = {JoinPath(kWorkFolder, kAgentFolder), JoinPath(kSetupFolder, "gradle/caches")}};
  std::set<std::string_view> modules;
  const std::string top = GradleRoot({environment.base, environment.project});
  for (const std::string& path : PathsBelow(environment.base.Paths(), top)) {
    const size_t sources = path.starts_with("src/") ? 0 : path.find("/src/");
    if (sources != std::string::npos) modules.insert(std::string_view(path).substr(0, sources));
  }
  for (const std::string_view module : modules) {
    if (environment.base.Mode(JoinPath(module, "build"))) continue;
    for (const std::string_view name : kGradleOutput) {
      rules.folders.push_back(JoinPath(JoinPath(module, "build"), name));
    }
  }
  // The history of the tasks, and the build's own plugins.
  for (const char* name : {".gradle", "buildSrc/.gradle", "buildSrc/build", "build-logic/.gradle",
                           "build-logic/build"}) {
    rules.folders.push_back(JoinPath(top, name));
  }
  rules.leave_out = [](const std::string& path) {
    return Parent(path).ends_with("build/tmp") && !BaseName(path).starts_with("compile");
  };
  return rules;
}

// Surefire's "a.B#c+d,a.E" as Gradle's "a.B.c", "a.B.d" and "a.E".
std::string SelectOrders(std::string_view pattern) {
  std::string orders;
  if (pattern.empty()) return orders;
  for (const std::string_view part : Split(pattern, ',')) {
    const auto [owner, methods] = SplitOnce(part, "#");
    for (const std::string_view method : Split(methods, '+')) {
      orders += Order("select",
                      method.empty() ? std::string(owner) : fmt::format("{}.{}", owner, method));
    }
  }
  return orders;
}

class GradleRunner final : public CommandRunner {
 public:
  using CommandRunner::CommandRunner;

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return RoleInGradle(change, project_, base);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    ToolRun run(environment, request, GradleOutput(environment), invocation_.argv);
    if (std::ranges::count(invocation_.argv, Launcher()) == 0) PutLauncherInPlace(run);
    JavaSources sources(run.tree());
    const std::string canary = NewCanary(request);
    std::string orders = SelectOrders(sources.Pattern(request.selection, environment.root));
    for (const std::string& path : ChangedSources(request, project_)) {
      orders += Order("source", path);
    }
    return CollectResults(kGradle, run, sources, std::move(orders), canary);
  }

 private:
  // For a command that starts Gradle in its own way.
  static void PutLauncherInPlace(ToolRun& run) {
    const File script{FileMode::kExecutable,
                      fmt::format("#!/bin/sh\nexec /bin/sh {} \"$@\"\n", Launcher())};
    run.AddFile("bin/gradle", script);
    run.Set("PATH", fmt::format("{}/bin:{}", kSandboxRunFolder,
                                ValueIn(run.command().env, "PATH").value_or("")));
    for (const std::string& path : run.environment().base.Paths()) {
      if (BaseName(path) == "gradlew" && !HasComponent(path, "src")) run.AddToTree(path, script);
    }
  }

  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

std::string DetectGradle(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const ProjectFolder project{choice.base, choice.project};
  if (!IsGradleProject(project) && !IsGradleProject({choice.patched, choice.project})) return "";
  return project.Has("gradlew") ? "./gradlew test" : "gradle test";
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeGradleRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  // Whoever names the reports has the ids that those give.
  if (!choice.reports.empty()) return MakeAnyCommandRunner(choice, command, toolchain);
  if (!toolchain.Add("java")) return Unavailable("Gradle needs a JDK, and none is installed");
  toolchain.Add("gradle");
  ShellCommand launched = command;
  if (!command.needs_shell && IsGradle(command.words[0])) {
    launched.words[0] = Launcher();
    launched.words.insert(launched.words.begin(), "/bin/sh");
  }
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(launched, choice.before, choice.env, toolchain));
  return std::make_unique<GradleRunner>(choice, command.text, std::move(invocation));
}

// A folder with settings of its own is another build, unless it holds this one's plugins or data.
bool GradleCovers(const RunnerChoice& outer, std::string_view /*command*/,
                  std::string_view folder) {
  if (!IsGradleProject({outer.base, outer.project})) return false;
  const std::string below = RelativePath(folder, outer.project);
  if (std::ranges::any_of(Split(below, '/'), [](std::string_view name) {
        return syntax::IsOneOf(name, "src buildSrc build-logic");
      })) {
    return true;
  }
  const ProjectFolder module{outer.base, std::string(folder)};
  return IsGradleProject(module) && GradleRoot(module) == GradleRoot({outer.base, outer.project});
}

}  // namespace

RunnerKind GradleKind() {
  return {
      .detect = DetectGradle,
      .understands =
          [](const ShellCommand& command) { return std::ranges::any_of(command.words, IsGradle); },
      .make = MakeGradleRunner,
      .covers = GradleCovers};
}

}  // namespace patchvet::jvm
