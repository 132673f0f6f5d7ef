#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/jvm/builds.h"
#include "ecosystems/jvm/gradle_runner.h"
#include "ecosystems/jvm/maven_runner.h"
#include "project/classifier.h"
#include "runners/captures.h"
#include "syntax/language.h"

namespace patchvet::jvm {
namespace {

// What can reach the tests of any module, or their results.
const LazyRE2 kReachesAllTests = {
    R"(\bgradle\.\w|taskGraph|startParameter|whenTaskAdded|\btasks\.(all|each|forEach|matching|)"
    R"(configureEach)\b|\b(all|sub)projects\b|(rootProject|project\([^)]*\))\.(tasks|test)\b|\bapply\W+from\b)"};
const LazyRE2 kNamesTests = {R"(\btest|Test|(?i:junit))"};

// The statements of a script that bear on the tests, each after the heads of its blocks. Layout,
// comments, versions and dependencies are left out.
std::multiset<std::string> TestStatements(std::string_view script, bool of_a_new_module) {
  static const LazyRE2 kPiece = {
      R"re(//.*|/\*(?s:.*?)(?:\*/|$)|("""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|)re"
      R"re([^"'/{};\n]+|(?s:.)))re",
      RE2::Latin1};
  static const LazyRE2 kDeclares = {
      R"((^|\{)(dependencies|constraints|repositories|plugins|publishing)\{|^(import|include))"};
  static const LazyRE2 kNoise = {R"(\s+|\d+(\.\d+)+[\w.-]*)"};
  static const LazyRE2 kForAll = {R"(^(all|sub)projects\{)"};
  constexpr size_t kDeepestBlock = 50;
  std::multiset<std::string> statements;
  std::vector<std::string> blocks = {""};
  std::string statement;
  const std::string text = DecodeSavedText(script) + '\n';
  for (const auto& [piece] : AllMatches<1>(text, *kPiece)) {
    if (piece.size() != 1 || !Contains("{};\n", piece)) {
      statement += piece;
      continue;
    }
    const std::string own = ReplaceMatches(std::exchange(statement, ""), *kNoise, "");
    const std::string whole = blocks.back() + own;
    // In a script of the base, a block for all modules is their usual place for anything.
    const std::string said = of_a_new_module ? whole : ReplaceMatches(whole, *kForAll, "");
    const bool bears = RE2::PartialMatch(said, *kReachesAllTests) ||
                       (!of_a_new_module && RE2::PartialMatch(said, *kNamesTests));
    if (piece == "{" && blocks.size() < kDeepestBlock) {
      blocks.push_back(whole + '{');
    } else if (bears && !own.empty() && !RE2::PartialMatch(whole, *kDeclares)) {
      statements.insert(whole);
    }
    if (piece == "}" && blocks.size() > 1) blocks.pop_back();
  }
  return statements;
}

std::multiset<std::string> TestProperties(std::string_view text) {
  static const LazyRE2 kProperty = {
      R"((?im)^\s*((?:systemProp\.|org\.gradle\.jvmargs|[\w.]*test).*))"};
  std::multiset<std::string> properties;
  for (const auto& [line] : AllMatches<1>(text, *kProperty)) {
    if (!Contains(AsciiLower(line), "version")) properties.emplace(Trim(line));
  }
  return properties;
}

// Ready-made classes, or the history by which Gradle takes them for up to date.
bool IsGradlesOutput(std::string_view path, const FileTree& base) {
  for (std::string_view folder = Parent(path); !folder.empty(); folder = Parent(folder)) {
    if (syntax::IsOneOf(BaseName(folder), "build .gradle") && !base.Mode(folder) &&
        IsGradleProject({base, std::string(Parent(folder))})) {
      return true;
    }
  }
  return false;
}

}  // namespace

FileRole RoleInGradle(const FileChange& change, std::string_view project, const FileTree& base) {
  static const LazyRE2 kSourceSet = {
      R"((?:^|/)src/(main|test\w*|\w+Tests?|\w+-tests?|it|\w+Main)/)"};
  const std::string& path = change.path;
  if (ChangesFramework(change, base) || IsGradlesOutput(path, base)) return FileRole::kSettings;
  const std::string_view before = ContentOf(change.before);
  const std::string_view after = ContentOf(change.after);
  const bool is_plugin = HasComponent(path, "buildSrc") || HasComponent(path, "build-logic");
  if (const auto set = FirstMatch<1>(path, *kSourceSet); set && !is_plugin) {
    return (*set)[0] == "main" || (*set)[0].ends_with("Main") ? FileRole::kSource
                                                              : FileRole::kTests;
  }
  if (BaseName(path) == "gradle.properties") {
    return TestProperties(before) == TestProperties(after) ? FileRole::kSource
                                                           : FileRole::kSettings;
  }
  if (path.ends_with(".gradle") || path.ends_with(".gradle.kts") ||
      (is_plugin && syntax::IsOneOf(Extension(path), ".java .kt .groovy"))) {
    // A new module has none of the base's tests.
    const bool is_new = !change.before && !base.Mode(Parent(path));
    return TestStatements(before, is_new) == TestStatements(after, is_new) ? FileRole::kSource
                                                                           : FileRole::kSettings;
  }
  return IsSurelyTest(change, project, base) ? FileRole::kTests : FileRole::kSource;
}

}  // namespace patchvet::jvm
