#include "ecosystems/jvm/maven_runner.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "runners/command_runner.h"
#include "syntax/parser.h"

namespace patchvet::jvm {
namespace {

// Last in the alphabet, so that the planted test runs after the project's code has.
constexpr std::string_view kPlantedPackage = "zz";
// In each module's `target`. StaleClasses.java clears the same ones.
constexpr std::string_view kProducts[] = {"classes", "test-classes", "generated-sources",
                                          "generated-test-sources", "maven-status"};
constexpr std::string_view kProperties[] = {
    "maven.test.failure.ignore=true",
    "failIfNoTests=false",
    "surefire.failIfNoSpecifiedTests=false",
    // The default is the file system's order, which differs between a warm run and a cold one.
    "surefire.runOrder=alphabetical",
    "trimStackTrace=false",
};

ProductRules RulesFor(const Workbench& bench) {
  ProductRules rules{.folders = {JoinPath(kWorkFolder, "maven")}};
  for (const std::string& path : bench.base.Paths()) {
    if (BaseName(path) != "pom.xml" || Contains(path, "src/")) continue;
    const std::string target = JoinPath(Parent(path), "target");
    if (bench.base.Mode(target)) continue;
    for (const std::string_view name : kProducts) rules.folders.push_back(JoinPath(target, name));
  }
  rules.leave_out = [](const std::string& path) {
    return Parent(path).ends_with(JoinPath("/test-classes", kPlantedPackage));
  };
  return rules;
}

// As MavenHooks.java reads them.
std::string Instructions(const Workbench& bench, const RunRequest& request, JavaSources& sources,
                         const std::string& planted) {
  std::string orders;
  for (const std::string_view property : kProperties)
    orders += fmt::format("property {}\n", property);
  if (const std::string tests = sources.Pattern(request.selection, bench.root); !tests.empty()) {
    orders += fmt::format("property test={}{}{}\n", tests, planted.empty() ? "" : ",", planted);
    // A few tests miss any floor on coverage, which would keep later modules from being built.
    orders += "property jacoco.haltOnFailure=false\n";
  }
  if (!planted.empty()) orders += fmt::format("plant {}\n", planted);
  // Without products there is nothing stale, and what a `before` command built must stay.
  if (!bench.cache.HasLayer(request.products)) return orders;
  for (const FileChange& change : request.changes) {
    std::string path = ToValidUtf8(change.path);
    std::ranges::replace_if(path, [](char c) { return c == '\n' || c == '\r'; }, '_');
    orders += fmt::format("changed {}\n", path);
  }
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

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    ToolRun run(bench, request, RulesFor(bench), invocation_.argv);
    JavaSources sources(run.tree());
    const std::string planted =
        request.plant ? fmt::format("{}.Value{}Test", kPlantedPackage, RandomHex(3)) : "";
    run.AddFile("orders", {.content = Instructions(bench, request, sources, planted)});
    run.Set("PATCHVET_ORDERS", JoinPath(kSandboxRunFolder, "orders"));
    run.Set("PATCHVET_ROOT", bench.root);
    run.Set("PATCHVET_REPORT", kSandboxReportPipe);
    run.Set("PATCHVET_MEMORY", std::to_string(run.policy().limits.memory));
    return CollectResults(run, sources, planted);
  }

 private:
  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

std::string DetectMaven(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string pom = JoinPath(choice.project, "pom.xml");
  if (!choice.base.Mode(pom) && !choice.patched.Mode(pom)) return "";

  // A module by itself would take its siblings from the repository, where no patch reaches them.
  std::string_view top = choice.project;
  for (std::string_view folder = top; !folder.empty();) {
    folder = Parent(folder);
    const std::string outer = ContentOf(choice.base, JoinPath(folder, "pom.xml"));
    if (ListsModule(outer, RelativePath(top, folder))) top = folder;
  }
  const std::string module = RelativePath(choice.project, top);
  if (module.empty() || Contains(module, "'")) return "mvn -B test";
  return fmt::format("mvn -B -f {}/pom.xml -pl '{}' -am test", RelativePath(top, choice.project),
                     module);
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
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  invocation.argv.insert(invocation.argv.begin(),
                         {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_maven.sh")});
  return std::make_unique<MavenRunner>(choice, command.text, std::move(invocation));
}

}  // namespace

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kMaven{
      .detect = DetectMaven, .understands = RunsMaven, .make = MakeMavenRunner};
  return {&kMaven, 1};
}

}  // namespace patchvet::jvm
