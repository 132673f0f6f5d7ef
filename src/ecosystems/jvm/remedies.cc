#include <algorithm>
#include <set>

#include "base/text.h"
#include "ecosystems/jvm/builds.h"
#include "plan/planner.h"
#include "runners/captures.h"
#include "runners/tool_run.h"

namespace patchvet::jvm {
namespace {

// The lowest JDK that the output asks for. 0 if it asks for none.
int JdkAskedFor(std::string_view output) {
  constexpr int kClassFileOffset = 44;
  static const LazyRE2 kRelease = {
      R"((?:invalid (?:source|target) release: |release version |JVM runtime version |)"
      R"(Gradle requires JVM |\{languageVersion=|is not in the allowed range \[)(\d\d)\b)"};
  static const LazyRE2 kClassFile = {
      R"((?:\(class file version|class file has wrong version) (\d\d)\.0)"};
  int lowest = 0;
  for (const auto& [release] : AllMatches<1>(output, *kRelease)) {
    lowest = std::max(lowest, JavaRelease(release));
  }
  for (const auto& [version] : AllMatches<1>(output, *kClassFile)) {
    lowest = std::max(lowest, static_cast<int>(NumberIn(version)) - kClassFileOffset);
  }
  return lowest;
}

void AddJdkRemedies(const Trouble& trouble, int release, std::vector<Remedy>& remedies) {
  // Each is a sign of code that is older than the JDK, with the JDK that it works on.
  struct Sign {
    LazyRE2 pattern;
    int jdk;
  };
  static const Sign kTooNew[] = {
      {{R"(Source option (1\.)?[3-5] is no longer|package (javax\.(xml\.(bind|ws)|annotation|)"
        R"(activation)|sun\.)[\w.]* (does not exist|is not visible)|NoClassDefFoundError: javax/xml/bind)"},
       8},
      {{R"(Source option [67] is no longer|InaccessibleObjectException|module jdk\.compiler does not|)"
        R"(Unsupported class file major version|reference to \w+ is ambiguous|JCTree\$JCImport)"},
       11}};
  if (const int lowest = JdkAskedFor(trouble.output); lowest > 8) {
    remedies.push_back({fmt::format("use JDK {} or later, which the build needs", lowest),
                        {.tools = {fmt::format("java >={}", lowest)}}});
  }
  for (const auto& [sign, jdk] : kTooNew) {
    if (!RE2::PartialMatch(trouble.output, *sign)) continue;
    const int older = std::max(jdk, release);
    remedies.push_back({fmt::format("use JDK {}, as the code is older than this one", older),
                        {.tools = {fmt::format("java {}", older)}}});
  }
}

void AddMavenRemedies(const Trouble& trouble, int release, std::vector<Remedy>& remedies) {
  static const LazyRE2 kNewerMaven = {
      R"((?:requires Maven version |Detected Maven Version: .* allowed range \[?)(\d+(?:\.\d+)+))"};
  static const LazyRE2 kOldDefault = {R"(maven-(compiler-plugin:3\.1|surefire-plugin:2\.12\.4):)"};
  static const LazyRE2 kNeedsJar = {
      R"(MDEP-(187|98)\b|has not been packaged yet|module not found: |)"
      R"(Could not (find artifact|resolve dependencies)[^\n]*:(jar|test-jar):\w+:[\w.-]+-SNAPSHOT)"};
  static const LazyRE2 kTestPhase = {R"( test$)"};
  static const RE2 failed(
      fmt::format(R"((?:Failed to execute goal|Plugin) [\w.-]+:({}):)", kOptionalPlugins));
  const std::string command(trouble.command);
  const bool of_tests = trouble.kind != Trouble::Kind::kSetup;

  if (of_tests && release >= 8 && Contains(trouble.output, " is ambiguous")) {
    // With `source` alone, the compiler sees the methods that later JDKs have added.
    remedies.push_back(
        {fmt::format("compile against the library of Java {}", release),
         {.command = fmt::format("{} -Dmaven.compiler.release={}", command, release)}});
  }
  std::set<std::string_view> plugins;
  for (const auto& [plugin] : AllMatches<1>(trouble.output, failed)) plugins.insert(plugin);
  if (of_tests && !plugins.empty()) {
    const std::string earlier = ValueIn(trouble.plan.env, "PATCHVET_LEAVE_OUT").value_or("");
    remedies.push_back(
        {fmt::format("leave out {}, which fails here", Join(plugins, " and ")),
         {.env = {fmt::format("PATCHVET_LEAVE_OUT={} {}", earlier, Join(plugins, " "))}}});
  }
  const auto newer = FirstMatch<1>(trouble.output, *kNewerMaven);
  if (newer || (trouble.kind != Trouble::Kind::kSomeFail &&
                RE2::PartialMatch(trouble.output, *kOldDefault))) {
    const std::string_view version = newer ? (*newer)[0] : "3.9";
    remedies.push_back({fmt::format("use Maven {} or later", version),
                        {.tools = {fmt::format("mvn >={}", version)}}});
  }
  if (of_tests && RE2::PartialMatch(trouble.output, *kNeedsJar) &&
      RE2::PartialMatch(command, *kTestPhase)) {
    remedies.push_back(
        {"package each module, since others need its jar",
         {.setup_env = {"PATCHVET_MAVEN_PHASE=package"},
          .command = ReplaceMatches(command, *kTestPhase, " -Dmaven.javadoc.skip=true package")}});
  }
}

std::vector<Remedy> JvmRemedies(const Trouble& trouble) {
  const ProjectFolder project{trouble.base, std::string(trouble.project)};
  const bool is_maven = project.Has("pom.xml");
  std::vector<Remedy> remedies;
  if (!is_maven && !IsGradleProject(project)) return remedies;
  const int release = is_maven ? MavenRelease(project) : 0;
  if (is_maven) AddMavenRemedies(trouble, release, remedies);
  AddJdkRemedies(trouble, release, remedies);
  return remedies;
}

}  // namespace

std::span<const Planner> Planners() {
  static constexpr Planner kPlanner = {.remedies = JvmRemedies};
  return {&kPlanner, 1};
}

}  // namespace patchvet::jvm
