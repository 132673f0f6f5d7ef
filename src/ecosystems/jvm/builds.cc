#include "ecosystems/jvm/builds.h"

#include <algorithm>
#include <pugixml.hpp>
#include <set>

#include <fmt/ranges.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/recipes.h"
#include "project/file_conventions.h"
#include "runners/captures.h"

namespace patchvet::jvm {
namespace {

constexpr int kAnyRelease = 1000;

// The releases of the JDK that can build a project.
struct JdkRange {
  int lowest = 8;
  int highest = kAnyRelease;

  bool Has(int release) const { return lowest <= release && release <= highest; }

  // Unless that would leave none.
  void Narrow(int low, int high) {
    low = std::max(low, lowest);
    high = std::min(high, highest);
    if (low <= high) *this = {low, high};
  }
};

// Prefers the JDKs on which CI runs the tests, and else `otherwise`.
ToolRequest JdkRequest(const ProjectFolder& project, JdkRange range, int otherwise,
                       std::string source) {
  std::set<int> releases;
  for (const std::string& versions :
       Recipes::Of(project.tree, project.folder).Values("actions/setup-java", "java-version")) {
    // Of several lines, the last is the default.
    const std::vector<std::string_view> lines = Lines(Trim(versions));
    const int release = lines.empty() || Contains(versions, "ea") ? 0 : JavaRelease(lines.back());
    if (range.Has(release)) releases.insert(release);
  }
  if (releases.empty() && range.Has(otherwise)) releases.insert(otherwise);
  const std::string below =
      range.highest == kAnyRelease ? "" : fmt::format(",<{}", range.highest + 1);
  return {.program = "java",
          .range = fmt::format(">={}{}", range.lowest, below),
          .pin = fmt::format("{}", fmt::join(releases, " || ")),
          .source = std::move(source)};
}

class PomFile {
 public:
  PomFile(const FileTree& tree, std::string_view folder) : folder_(folder) {
    const std::string text = ContentOf(tree, JoinPath(folder, "pom.xml"));
    document_.load_buffer(text.data(), text.size());
  }

  // From the tree's root.
  std::vector<std::string> Modules(bool of_profiles) const {
    std::vector<std::string> folders;
    for (const std::string& name : Values(of_profiles ? "//modules/module" : "/*/modules/module")) {
      folders.push_back(
          NormalPath(JoinPath(folder_, name.ends_with(".xml") ? Parent(name) : name)));
    }
    return folders;
  }

  // The texts that an XPath finds. One that is a property gives that property's value.
  std::vector<std::string> Values(const char* path) const {
    static const LazyRE2 kProperty = {R"(\$\{([^}]+)\})"};
    const pugi::xml_node properties = document_.child("project").child("properties");
    std::vector<std::string> values;
    for (const pugi::xpath_node& found : document_.select_nodes(path)) {
      std::string& value = values.emplace_back(Trim(found.node().child_value()));
      std::string name;
      for (int depth = 0; depth < 4 && RE2::FullMatch(value, *kProperty, &name); ++depth) {
        value = Trim(properties.child_value(name.c_str()));
      }
    }
    return values;
  }

  // What the compiler is asked for, outside of profiles.
  std::set<int> Releases() const {
    std::set<int> releases;
    for (const std::string& value : Values(
             "/*/properties/*[name()='maven.compiler.release' or name()='maven.compiler.source' or "
             "name()='maven.compiler.testRelease' or name()='java.version'] | "
             "/*/build//plugin[artifactId='maven-compiler-plugin']//configuration/"
             "*[name()='release' or name()='source' or name()='testRelease']")) {
      if (const int release = JavaRelease(value); release > 0) releases.insert(release);
    }
    return releases;
  }

 private:
  std::string folder_;
  pugi::xml_document document_;
};

// The version in the URL of a wrapper's distribution.
std::string WrappedVersion(const std::string& properties) {
  static const LazyRE2 kUrl = {R"((?m)^\s*distributionUrl\s*[=:].*/[a-z-]+-(\d+(?:\.\d+)+)[^/]*$)"};
  std::string version;
  RE2::PartialMatch(properties, *kUrl, &version);
  return version;
}

// Like 805 of "8.5.1".
int SeriesOf(std::string_view version) {
  const auto [major, rest] = SplitOnce(version, ".");
  return static_cast<int>(NumberIn(major) % 1000 * 100 +
                          NumberIn(SplitOnce(rest, ".").first) % 100);
}

JdkRange JdksOfGradle(int series) {
  // The first series of Gradle that runs on each JDK.
  constexpr std::pair<int, int> kFirstOn[] = {{403, 9},  {407, 10}, {500, 11}, {504, 12}, {600, 13},
                                              {603, 14}, {607, 15}, {700, 16}, {703, 17}, {705, 18},
                                              {706, 19}, {803, 20}, {805, 21}, {808, 22}, {810, 23},
                                              {814, 24}, {901, 25}};
  JdkRange range{.lowest = series >= 900 ? 17 : 8};
  for (const auto& [first, jdk] : kFirstOn) {
    if (series < first) range.highest = std::min(range.highest, jdk - 1);
  }
  return range;
}

}  // namespace

int JavaRelease(std::string_view version) {
  static const LazyRE2 kRelease = {R"(^[\[(\s]*(?:1[._])?(\d{1,2})\b)"};
  const auto release = FirstMatch<1>(version, *kRelease);
  return release ? static_cast<int>(NumberIn((*release)[0])) : 0;
}

std::string ReactorRoot(const ProjectFolder& project) {
  std::string_view top = project.folder;
  for (std::string_view folder = top; !folder.empty();) {
    folder = Parent(folder);
    if (std::ranges::count(PomFile(project.tree, folder).Modules(false), top) > 0) top = folder;
  }
  return std::string(top);
}

bool IsInReactor(const FileTree& tree, std::string_view top, std::string_view folder) {
  std::set<std::string, std::less<>> seen;
  for (std::vector<std::string> open = {std::string(top)}; !open.empty();) {
    const PomFile pom(tree, open.back());
    open.pop_back();
    for (std::string& module : pom.Modules(true)) {
      if (seen.insert(module).second) open.push_back(std::move(module));
    }
  }
  return seen.contains(folder);
}

int MavenRelease(const ProjectFolder& project) {
  const std::set<int> releases = PomFile(project.tree, ReactorRoot(project)).Releases();
  return releases.empty() ? 0 : *releases.begin();
}

ToolRequests MavenTools(const ProjectFolder& project) {
  // The last JDK that can compile for each of the old releases.
  constexpr std::pair<int, int> kLastFor[] = {{5, 8}, {6, 11}, {7, 19}};
  static const LazyRE2 kUpperBound = {R"(,\s*(?:1\.)?(\d+)\s*\)$)"};
  static const LazyRE2 kLowerBound = {R"(^\[?(\d+(?:\.\d+)*))"};
  const ProjectFolder top{project.tree, ReactorRoot(project)};
  const std::string source = JoinPath(top.folder, "pom.xml");
  const PomFile pom(top.tree, top.folder);

  JdkRange jdks;
  for (const std::string& demand : pom.Values("/*/build//requireJavaVersion/version")) {
    int above = kAnyRelease + 1;
    RE2::PartialMatch(demand, *kUpperBound, &above);
    jdks.Narrow(JavaRelease(demand), std::min(above - 1, kAnyRelease));
  }
  if (const std::set<int> releases = pom.Releases(); !releases.empty()) {
    jdks.Narrow(*releases.rbegin(), kAnyRelease);
    // A profile for later JDKs may raise the release.
    const bool adapts = !pom.Values("//activation/jdk").empty();
    for (const auto& [release, last] : kLastFor) {
      if (!adapts && *releases.begin() <= release) jdks.Narrow(0, last);
    }
  }

  ToolRequest maven{.program = "mvn", .source = source};
  for (const std::string& demand : pom.Values("/*/build//requireMavenVersion/version")) {
    if (const auto lowest = FirstMatch<1>(demand, *kLowerBound)) {
      maven.range = fmt::format(">={}", (*lowest)[0]);
    }
  }
  // Each series has other defaults for the versions of the plugins.
  if (const int series =
          SeriesOf(WrappedVersion(top.Text(".mvn/wrapper/maven-wrapper.properties")));
      series > 0) {
    maven.pin = fmt::format(">={}.{}", series / 100, series % 100);
  }
  return {JdkRequest(top, jdks, 0, source), std::move(maven)};
}

bool HasGradleSettings(const FileTree& tree, std::string_view folder) {
  return HasAnyOf(tree, folder, "settings.gradle settings.gradle.kts");
}

bool IsGradleProject(const ProjectFolder& project) {
  return HasGradleSettings(project.tree, project.folder) ||
         HasAnyOf(project.tree, project.folder, "build.gradle build.gradle.kts");
}

std::string GradleRoot(const ProjectFolder& project) {
  for (std::string_view folder = project.folder;; folder = Parent(folder)) {
    if (HasGradleSettings(project.tree, folder)) return std::string(folder);
    if (folder.empty()) return project.folder;
  }
}

ToolRequests GradleTools(const ProjectFolder& project) {
  static const LazyRE2 kToolchain = {
      R"((?m)^[^/\n]*(?:JavaLanguageVersion\.of|jvmToolchain)\(\s*["']?(\d+))"};
  static const LazyRE2 kRelease = {
      R"((?m)^[^/\n]*(?:toolchainVersion|(?:source|target)Compatibility|options\.release))"
      R"((?:\s*=|\.set)?[\s("']*(?:JavaVersion\.VERSION_)?([\d._]+))"};
  const ProjectFolder top{project.tree, GradleRoot(project)};
  const std::string wrapper =
      JoinPath(FolderHolding(top.tree, top.folder, "gradlew").value_or(top.folder),
               "gradle/wrapper/gradle-wrapper.properties");
  const std::string version = WrappedVersion(ContentOf(top.tree, wrapper));
  std::string scripts = top.Text("gradle/gradle-daemon-jvm.properties");
  for (const char* name : {"build.gradle", "build.gradle.kts"}) {
    scripts += fmt::format("\n{}\n{}", top.Text(name), project.Text(name));
  }

  JdkRange jdks = JdksOfGradle(version.empty() ? SeriesOf("999") : SeriesOf(version));
  // Plugins seldom still run on an older JDK, and a later one can stand in for the toolchain.
  int preferred = jdks.highest < 17 ? 11 : 0;
  for (const auto& [release] : AllMatches<1>(scripts, *kRelease)) {
    jdks.Narrow(JavaRelease(release), kAnyRelease);
  }
  for (const auto& [toolchain] : AllMatches<1>(scripts, *kToolchain)) {
    jdks.Narrow(JavaRelease(toolchain), kAnyRelease);
    if (jdks.lowest >= 17 && jdks.lowest == JavaRelease(toolchain)) preferred = jdks.lowest;
  }
  const std::string source = version.empty() ? "the build's scripts" : wrapper;
  return {JdkRequest(top, jdks, preferred, "the Gradle build"),
          {.program = "gradle",
           .range = fmt::format(">={}", std::max(SeriesOf(version) / 100, 5)),
           .pin = version,
           .source = source}};
}

}  // namespace patchvet::jvm
