#include "ecosystems/jvm/maven_runner.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/jvm/builds.h"
#include "ecosystems/jvm/test_events.h"
#include "runners/command_runner.h"
#include "syntax/parser.h"

namespace patchvet::jvm {
namespace {

constexpr BuildTool kMaven = {
    .name = "Maven",
    .program = "mvn",
    .reports = "**/surefire-reports/TEST-*.xml **/failsafe-reports/TEST-*.xml",
    .output_folder = "target"};
// In each module's `target`. StaleClasses.java clears the same ones.
constexpr std::string_view kBuildOutput[] = {"classes", "test-classes", "generated-sources",
                                             "generated-test-sources", "maven-status"};
constexpr std::string_view kProperties[] = {
    "maven.test.failure.ignore=true",
    "failIfNoTests=false",
    "surefire.failIfNoSpecifiedTests=false",
    // The default is the file system's order, which differs between a warm run and a cold one.
    "surefire.runOrder=alphabetical",
    "trimStackTrace=false",
};

BuildOutputRules RulesFor(const TestEnvironment& environment) {
  BuildOutputRules rules{.folders = {JoinPath(kWorkFolder, kAgentFolder)}};
  for (const std::string& path : environment.base.Paths()) {
    if (BaseName(path) != "pom.xml" || Contains(path, "src/")) continue;
    const std::string target = JoinPath(Parent(path), "target");
    if (environment.base.Mode(target)) continue;
    for (const std::string_view name : kBuildOutput)
      rules.folders.push_back(JoinPath(target, name));
  }
  rules.leave_out = [](const std::string& path) {
    return Parent(path).ends_with(JoinPath("/test-classes", kCanaryPackage));
  };
  return rules;
}

// As MavenHooks.java reads them.
std::string Instructions(const TestEnvironment& environment, const RunRequest& request,
                         JavaSources& sources, const std::string& canary) {
  std::string orders;
  for (const std::string_view property : kProperties)
    orders += fmt::format("property {}\n", property);
  if (const std::string tests = sources.Pattern(request.selection, environment.root);
      !tests.empty()) {
    orders += fmt::format("property test={}{}{}\n", tests, canary.empty() ? "" : ",", canary);
    // A few tests miss any floor on coverage, which would keep later modules from being built.
    orders += "property jacoco.haltOnFailure=false\n";
  }
  // Without products there is nothing stale, and what a `before` command built must stay.
  if (!environment.cache.HasLayer(request.build_output)) return orders;
  for (const FileChange& change : request.changes) orders += Order("changed", change.path);
  return orders;
}

class MavenRunner final : public CommandRunner {
 public:
  using CommandRunner::CommandRunner;

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return jvm::RoleOf(change, project_, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return jvm::WithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    ToolRun run(environment, request, RulesFor(environment), invocation_.argv);
    JavaSources sources(run.tree());
    const std::string canary = NewCanary(request);
    return CollectResults(kMaven, run, sources, Instructions(environment, request, sources, canary),
                          canary);
  }

 private:
  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

std::string DetectMaven(const RunnerChoice& choice, Toolchain& toolchain) {
  const std::string pom = JoinPath(choice.project, "pom.xml");
  if (!choice.base.Mode(pom) && !choice.patched.Mode(pom)) return "";

  // A module by itself would take its siblings from the repository, where no patch reaches them.
  const std::string top = ReactorRoot({choice.base, choice.project});
  const std::string module = RelativePath(choice.project, top);
  const std::string way_up = RelativePath(top, choice.project);
  const bool by_wrapper = choice.base.Mode(JoinPath(top, "mvnw")) && !toolchain.Add("mvn");
  const std::string maven = by_wrapper ? "sh " + JoinPath(way_up, "mvnw") : "mvn";
  if (module.empty() || Contains(module, "'")) return maven + " -B test";
  return fmt::format("{} -B -f {}/pom.xml -pl '{}' -am test", maven, way_up, module);
}

// A POM among the sources is the data of a test, or a template.
bool MavenCovers(const RunnerChoice& outer, std::string_view /*command*/, std::string_view folder) {
  return outer.base.Mode(JoinPath(outer.project, "pom.xml")) &&
         (HasComponent(RelativePath(folder, outer.project), "src") ||
          IsInReactor(outer.base, outer.project, folder));
}

bool RunsMaven(const ShellCommand& command) {
  return std::ranges::any_of(command.words, [](const std::string& word) {
    return syntax::IsOneOf(BaseName(word), "mvn mvnw");
  });
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeMavenRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain) {
  toolchain.Add("java");
  toolchain.Add("mvn");
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  invocation.argv.insert(invocation.argv.begin(),
                         {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_maven.sh")});
  return std::make_unique<MavenRunner>(choice, command.text, std::move(invocation));
}

}  // namespace

RunnerKind MavenKind() {
  return {.detect = DetectMaven,
          .understands = RunsMaven,
          .make = MakeMavenRunner,
          .covers = MavenCovers};
}

}  // namespace patchvet::jvm
