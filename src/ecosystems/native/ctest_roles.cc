#include "ecosystems/native/ctest_roles.h"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/classifier.h"
#include "project/test_names.h"

namespace patchvet::native {
namespace {

bool DisarmsChecks(std::string_view line) {
  static const LazyRE2 kDirective = {
      R"(^\s*#\s*(define\s+NDEBUG\b|(define|undef)\s+(assert|main|RUN_ALL_TESTS|TEST(_[FP])?|GTEST_\w+|)"
      R"((EXPECT|ASSERT)_(EQ|NE|[LG][ET]|TRUE|FALSE|THAT|NEAR|STR\w+|\w*THROW|\w+_EQ))\b))"};
  return RE2::PartialMatch(line, *kDirective);
}

// The patched source, with blank lines for the directives of that kind that it adds.
std::string WithoutNewDirectives(const FileChange& change) {
  const std::string_view before = ContentOf(change.before);
  std::vector<std::string_view> lines = Split(change.after->content, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!DisarmsChecks(lines[i]) || Contains(before, Trim(lines[i]))) continue;
    while (Trim(lines[i]).ends_with('\\') && i + 1 < lines.size()) lines[i++] = "";
    lines[i] = "";
  }
  return Join(lines, "\n");
}

}  // namespace

CTestRoles::CTestRoles(const RunnerChoice& choice, std::string build_folder)
    : base_(choice.base, choice.project),
      project_folder_(choice.project),
      build_folder_(std::move(build_folder)),
      uses_presets_(Contains(choice.command, "--preset")) {
  const CMakeProject patched(choice.patched, choice.project);
  NameTestFiles(choice.base, choice.patched, base_);
  NameTestFiles(choice.patched, choice.base, patched);
  // What the base builds for its product stays the product, whatever the patch adds to it.
  for (const std::string& target : base_.test_targets()) Name(target, !patched.HasTarget(target));
  for (const std::string& target : patched.test_targets()) {
    if (!base_.HasTarget(target)) Name(target, /*is_one_sided=*/true);
  }
}

void CTestRoles::Name(const std::string& name, bool is_one_sided) {
  names_.all.names.insert(name);
  if (is_one_sided) names_.one_sided.names.insert(name);
}

void CTestRoles::NameStems(const std::string& stem, bool is_one_sided) {
  static const LazyRE2 kAffix = {"(?i)^test[_-]?|[_-]?(unit)?tests?$"};
  std::string bare = stem;
  // A target that a loop makes has no command of its own to be known by.
  if (RE2::Replace(&bare, *kAffix, "") && !bare.empty() && !base_.HasTarget(stem)) {
    Name(stem, is_one_sided);
  }
  names_.all.stems.insert({stem, bare});
  if (is_one_sided) names_.one_sided.stems.insert({stem, bare});
}

void CTestRoles::NameTestFiles(const FileTree& tree, const FileTree& other,
                               const CMakeProject& project) {
  const bool is_base = &project == &base_;
  std::set<std::string> of_the_product;
  std::map<std::string, bool> of_tests;
  for (const std::string& path : PathsBelow(tree.Paths(), project_folder_)) {
    const bool is_shared = std::ranges::binary_search(other.Paths(), path);
    const std::string name(BaseName(path));
    // A lasting folder within the tests may have any name, such as that of a library.
    if (name == "CMakeLists.txt" && IsInTestFolder(path, project_folder_, tree) &&
        (!is_shared || !IsInTestFolder(Parent(path), project_folder_, tree))) {
      Name(std::string(BaseName(Parent(path))), !is_shared);
    }
    if (IsCMakeFile(path) || (is_shared && (!is_base || !IsNativeSource(path)))) continue;
    // Reading every source would be slow, and only one-sided ones must be known exactly.
    const std::string content = is_shared ? "" : ContentOf(tree, path);
    const std::string stem = name.substr(0, name.rfind('.'));
    if (!project.IsTestFile(path, content, tree)) {
      of_the_product.insert(name);
      names_.stems_of_product.insert({stem, std::string(BaseName(Parent(path)))});
      continue;
    }
    of_tests[name] |= !is_shared;
    if (!is_base) added_tests_.insert(path);
    if (IsNativeSource(path)) NameStems(stem, !is_shared);
  }
  for (const auto& [name, is_one_sided] : of_tests) {
    if (is_one_sided || !of_the_product.contains(name)) Name(name, is_one_sided);
  }
}

bool CTestRoles::IsSettings(const FileChange& change) const {
  static const LazyRE2 kOfCTest = {
      R"(CTest(Custom|Config|Testfile)\..*|DartConfiguration\..*|(CTest|GoogleTest\w*|FindGTest)\.cmake)"};
  // Vendored, or put where the compiler finds it before the real one.
  static const LazyRE2 kFramework = {
      R"((^|/)(google(test|mock)[^/]*/|g(test|mock)(-[\d.]+)?/|[Cc]atch2/|)"
      R"((g(test|mock)(-all|_main)?|catch(_amalgamated)?|doctest|acutest|minunit|munit|utest)\.(h|hpp|c|cc|cpp)$))"};
  const std::string name(BaseName(change.path));
  const std::string within = RelativePath(change.path, project_folder_);
  if (RE2::FullMatch(name, *kOfCTest)) return true;
  if (name.starts_with("CMake") && name.ends_with("Presets.json")) return uses_presets_;
  if (!build_folder_.empty() && IsWithin(change.path, build_folder_)) return true;
  if (!change.before && (name == "cassert" || name == "assert.h")) {
    // Only include/NAME/assert.h is out of the way.
    return BaseName(Parent(Parent(change.path))) != "include";
  }
  return RE2::PartialMatch(within, *kFramework);
}

bool CTestRoles::IsTestFile(const std::string& path, const FileTree& tree) const {
  return base_.IsTestFile(path, ContentOf(tree, path), tree);
}

FileRole CTestRoles::RoleOf(const FileChange& change, const FileTree& base) const {
  if (IsSettings(change)) return FileRole::kSettings;
  if (IsCMakeFile(change.path)) {
    const bool is_of_tests = IsInTestFolder(change.path, project_folder_, base);
    const bool is_script = change.path.ends_with(".cmake");
    if (base_.IsNamedByTests(change.path) ||
        (is_of_tests && (is_script || !change.before || !change.after))) {
      return FileRole::kTests;
    }
    if (!change.after) return FileRole::kSource;
    const CMakeSplit split =
        SplitCMakeChange(ContentOf(change.before), change.after->content, names_);
    if (split.alters_testing) return FileRole::kSourceWithSettings;
    return split.with_base_parts == change.after->content ? FileRole::kSource
                                                          : FileRole::kSourceWithTests;
  }
  const bool is_test = change.before ? base_.IsTestFile(change.path, change.before->content, base)
                                     : added_tests_.contains(change.path);
  // Where the build says no more than the name does, the classifier decides.
  const bool is_in_doubt = patchvet::IsTestFile(change.path, project_folder_, base) &&
                           change.before && !IsSurelyTest(change, project_folder_, base);
  if (is_test && !is_in_doubt) return FileRole::kTests;
  const bool is_code = IsNativeSource(change.path) || IsNativeHeader(change.path);
  return is_code && change.after && WithoutNewDirectives(change) != change.after->content
             ? FileRole::kSourceWithSettings
             : FileRole::kSource;
}

std::optional<File> CTestRoles::WithBaseParts(const FileChange& change) const {
  if (!change.after) return std::nullopt;
  std::optional<std::string> text =
      IsCMakeFile(change.path)
          ? SplitCMakeChange(ContentOf(change.before), change.after->content, names_)
                .with_base_parts
          : WithoutNewDirectives(change);
  if (!text) return std::nullopt;
  return File{change.after->mode, *std::move(text)};
}

}  // namespace patchvet::native
