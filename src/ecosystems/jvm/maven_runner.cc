#include "ecosystems/jvm/maven_runner.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/jvm/maven_report.h"
#include "ecosystems/jvm/maven_roles.h"
#include "runners/products.h"

namespace patchvet {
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

bool IsMavenName(std::string_view word) {
  const std::string_view name = BaseName(word);
  return name == "mvn" || name == "mvnw";
}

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
std::string Orders(const Workbench& bench, const RunRequest& request, JavaSources& sources,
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

class MavenRunner final : public TestRunner {
 public:
  MavenRunner(std::string text, Invocation invocation, std::string project)
      : text_(std::move(text)), invocation_(std::move(invocation)), project_(std::move(project)) {
    invocation_.argv.insert(invocation_.argv.begin(),
                            {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_maven.sh")});
  }

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
  bool CanSelect() const override { return true; }
  bool IdsArePaths() const override { return false; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return MavenRoleOf(change, project_, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return PomWithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    LiveRun live(bench, request);
    JavaSources sources(live.tree());
    const std::string planted =
        request.plant ? fmt::format("{}.Value{}Test", kPlantedPackage, RandomHex(3)) : "";
    const File orders{.content = Orders(bench, request, sources, planted)};
    const std::string orders_path = JoinPath(kSandboxRunFolder, "orders");

    const Products products(bench, request, RulesFor(bench));
    const Limits& limits = products.policy().limits;
    Command command = products.CommandOn(request.changes, invocation_.argv);
    command.writes.push_back({orders_path, &orders});
    command.env.insert(command.env.end(),
                       {"PATCHVET_ORDERS=" + orders_path, "PATCHVET_ROOT=" + bench.root,
                        fmt::format("PATCHVET_REPORT={}", kSandboxReportPipe),
                        fmt::format("PATCHVET_MEMORY={}", limits.memory)});

    ASSIGN_OR_RETURN(SandboxedProcess process,
                     bench.sandbox->get().Start(products.policy(), command));
    MavenReport report(bench, request, sources, planted, live);
    RETURN_IF_ERROR(live.Follow(process, [&](std::string_view line) { report.Read(line); }));
    // Only the agent can clear what is stale in them.
    if (report.heard_from_agent()) products.Keep(process, live.run());
    return std::move(report).Finish(process.WrittenFolder(), limits);
  }

 private:
  std::string text_;
  Invocation invocation_;
  std::string project_;
};

}  // namespace

std::string DetectMaven(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string pom = JoinPath(choice.project, "pom.xml");
  if (!choice.base.Mode(pom) && !choice.patched.Mode(pom)) return "";

  // A module by itself would take its siblings from the repository, where no patch reaches them.
  std::string_view top = choice.project;
  for (std::string_view folder = top; !folder.empty();) {
    folder = Parent(folder);
    const absl::StatusOr<File> outer = choice.base.Read(JoinPath(folder, "pom.xml"));
    if (outer.ok() && ListsModule(outer->content, RelativePath(top, folder))) top = folder;
  }
  const std::string module = RelativePath(choice.project, top);
  if (module.empty() || Contains(module, "'")) return "mvn -B test";
  return fmt::format("mvn -B -f {}/pom.xml -pl '{}' -am test", RelativePath(top, choice.project),
                     module);
}

bool RunsMaven(const ShellCommand& command) {
  return std::ranges::any_of(command.words, IsMavenName);
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeMavenRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain) {
  toolchain.Add("java");
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  return std::make_unique<MavenRunner>(command.text, std::move(invocation), choice.project);
}

}  // namespace patchvet
