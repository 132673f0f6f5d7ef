#include "toolchain/usual_setup.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/document.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

// Surefire fetches the provider for a test framework only when it has test classes to run, so it
// is given all of them and a method that none has.
constexpr std::string_view kMavenArguments =
    "-B -q test '-Dtest=*#noSuchMethod' -DfailIfNoTests=false "
    "-Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true";

// For a base that does not compile, or has no tests yet. Changes to tracked files are not kept.
constexpr std::string_view kStandInSources =
    "find . -name '*.java' -delete && find . -name pom.xml -not -path '*/.patchvet/*' "
    "-not -path '*/src/*' -exec sh -c 'cd \"${0%/*}\" && mkdir -p src/test/java && "
    "echo \"public class StandInTest { }\" > src/test/java/StandInTest.java' {} \\;";
constexpr std::string_view kRemoveStandIns = "find . -name StandInTest.java -delete";

bool HasFileEndingIn(const FileTree& tree, const std::string& project, std::string_view end) {
  return std::ranges::any_of(PathsBelow(tree.Paths(), project),
                             [&](const std::string& path) { return path.ends_with(end); });
}

std::string InFolder(const std::string& folder, const std::string& project,
                     const std::string& command) {
  if (folder == project) return command;
  return fmt::format("(cd {} && {})", ShellWord(RelativePath(folder, project)), command);
}

// The root of the workspace that the project is a package of, or else the project.
std::string NpmRoot(const FileTree& tree, const std::string& project) {
  const auto is_locked = tree.Mode(JoinPath(project, "package-lock.json")).has_value();
  for (std::string_view folder = project; !is_locked && !folder.empty();) {
    folder = Parent(folder);
    const auto manifest =
        ParseJson(tree.Read(JoinPath(folder, "package.json")).value_or(File{}).content);
    if (manifest && (*manifest)["workspaces"].present) return std::string(folder);
  }
  return project;
}

std::string NpmSetup(const FileTree& tree, const std::string& project) {
  const std::string root = NpmRoot(tree, project);
  const bool locked = tree.Mode(JoinPath(root, "package-lock.json")) ||
                      tree.Mode(JoinPath(root, "npm-shrinkwrap.json"));
  return InFolder(root, project,
                  fmt::format("npm {} --no-audit --no-fund", locked ? "ci" : "install"));
}

std::string MavenSetup(const FileTree& tree, const std::string& project) {
  const std::string test = fmt::format("mvn {}", kMavenArguments);
  const std::string without_sources =
      fmt::format("{} && {} && {}", kStandInSources, test, kRemoveStandIns);
  const bool has_tests =
      std::ranges::any_of(PathsBelow(tree.Paths(), project), [](const std::string& path) {
        return HasComponent(path, "test") || path.ends_with("Test.java");
      });
  return has_tests ? fmt::format("{} || {{ {}; }}", test, without_sources) : without_sources;
}

}  // namespace

std::optional<std::string> FolderHolding(const FileTree& tree, std::string_view folder,
                                         std::string_view name) {
  for (; !tree.Mode(JoinPath(folder, name)); folder = Parent(folder)) {
    if (folder.empty()) return std::nullopt;
  }
  return std::string(folder);
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || Contains("-_./=", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return fmt::format("'{}'", Join(Split(word, '\''), "'\\''"));
}

std::vector<PackageKind> UsualPackageKinds(const FileTree& tree, const std::string& project) {
  const auto has = [&](std::string_view name) {
    return tree.Mode(JoinPath(project, name)).has_value();
  };
  std::vector<PackageKind> kinds;
  if (HasPythonManifest(tree, project)) kinds.push_back(PackageKind::kPython);
  if (has("package.json")) kinds.push_back(PackageKind::kNpm);
  if (has("go.work") || has("go.mod") ||
      (FolderHolding(tree, project, "go.mod") && HasFileEndingIn(tree, project, ".go"))) {
    kinds.push_back(PackageKind::kGo);
  }
  if (has("Cargo.toml")) kinds.push_back(PackageKind::kCargo);
  if (has("pom.xml")) kinds.push_back(PackageKind::kMaven);
  // It still needs its runner.
  if (kinds.empty() && HasFileEndingIn(tree, project, ".py")) kinds.push_back(PackageKind::kPython);
  return kinds;
}

std::string UsualSetupCommand(const FileTree& tree, const std::string& project,
                              Toolchain& toolchain) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view program, std::string line) {
    toolchain.Add(program);
    lines.push_back(std::move(line));
  };
  for (const PackageKind kind : UsualPackageKinds(tree, project)) {
    if (kind == PackageKind::kPython) lines.push_back(UsualPythonSetup(tree, project, toolchain));
    if (kind == PackageKind::kNpm) add("npm", NpmSetup(tree, project));
    if (kind == PackageKind::kGo) add("go", "go mod download");
    if (kind == PackageKind::kCargo) add("cargo", "cargo fetch");
    if (kind == PackageKind::kMaven) add("mvn", MavenSetup(tree, project));
  }
  if (lines.size() > 1 && Contains(lines.back(), " || "))
    lines.back() = fmt::format("{{ {}; }}", lines.back());
  return Join(lines, " && ");
}

}  // namespace patchvet
