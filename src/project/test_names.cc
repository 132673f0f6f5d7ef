#include "project/test_names.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;

bool EndsWithOneOf(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

}  // namespace

std::string_view FileStem(std::string_view path) {
  std::string_view stem = BaseName(path);
  stem.remove_suffix(Extension(path).size());
  return stem;
}

bool IsNamedAsTest(std::string_view path) {
  const std::string_view stem = FileStem(path);
  return stem.starts_with("test_") || stem == "test" || stem == "tests" ||
         EndsWithOneOf(stem, {"_test", "_tests", ".test", ".spec", "Test", "Tests"});
}

bool IsNamedAsSetup(std::string_view path) {
  return IsListed(path, ConventionsOf(path).tests.setup_files);
}

bool HasTestLikeName(std::string_view path) {
  static const LazyRE2 kStem = {
      R"(^test-|^(?i:test(util|helper)s?)$|(-tests?|_(unit)?test|[_-]spec|Spec|\.test-d)$)"};
  return IsNamedAsTest(path) || IsNamedAsSetup(path) || Finds(kStem, FileStem(path));
}

std::string SubjectName(std::string_view path) {
  static const LazyRE2 kAffix = {R"(^test[_-]|[_-]?(tests?|spec)$)"};
  std::string name = AsciiLower(Split(BaseName(path), '.')[0]);
  RE2::GlobalReplace(&name, *kAffix, "");
  return name;
}

FolderName ReadFolderName(std::string_view folder) {
  std::string name = AsciiLower(BaseName(folder));
  if (IsOneOf(name,
              "testdata __tests__ __test__ __mocks__ __fixtures__ __helpers__ __snapshots__ "
              "__image_snapshots__ __file_snapshots__")) {
    return FolderName::kReserved;
  }
  if (name == "tests") return FolderName::kTests;
  if (EndsWithOneOf(name, {"_tests", "-tests"})) return FolderName::kSuite;
  if (EndsWithOneOf(name, {"_fixtures", "-fixtures"})) return FolderName::kSupport;
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  static const LazyRE2 kSuite = {
      "^((unit|integration|e2e)?test|unittests|testsuite|testing|specs?|e2e)$"};
  if (Finds(kSuite, name)) return FolderName::kSuite;
  return IsOneOf(name,
                 "fixture fixtures mocks golden goldens snapshots testdata testfiles testcases "
                 "testfixtures testutil testutils testhelper testhelpers testsupport")
             ? FolderName::kSupport
             : FolderName::kOther;
}

bool IsInTestFolder(std::string_view path, std::string_view project, const FileTree& base) {
  for (std::string_view folder = Parent(path); !IsWithin(project, folder);
       folder = Parent(folder)) {
    const FolderName name = ReadFolderName(folder);
    if (name >= FolderName::kTests) return true;
    if (name != FolderName::kSuite || !base.Mode(folder)) continue;
    if (IsOneOf(AsciiLower(BaseName(folder)), "test unittests testsuite") &&
        !IsImportPackage(base, folder)) {
      return true;
    }
    const auto stands_there_as_test = [&](const std::string& file) {
      return HasTestLikeName(file) && !IsWithin(file, JoinPath(folder, "tests"));
    };
    if (std::ranges::any_of(PathsBelow(base.Paths(), folder), stands_there_as_test)) return true;
  }
  return false;
}

bool IsTestFile(std::string_view path, std::string_view project, const FileTree& base) {
  return IsNamedAsTest(path) || IsInTestFolder(path, project, base);
}

bool LooksLikeTests(std::string_view path) {
  return HasTestLikeName(path) || std::ranges::any_of(Split(Parent(path), '/'), [](auto folder) {
           return ReadFolderName(folder) != FolderName::kOther;
         });
}

bool IsTestData(std::string_view path) {
  static const LazyRE2 kAnywhere = {
      R"((?i)(^|/)_*(test[_-]?(data|files|cases|inputs?)|([\w-]*[_-]|test)?fixtures?|snapshots|corpus|)"
      R"(compile[_-]fail)_*/)"};
  static const LazyRE2 kAmongTests = {
      R"((?i)(^|/)(data|cases|inputs?|samples?|examples?|resources|assets|files|ui|golden|)"
      R"(baselines|expected|format|functional)/|)"
      R"((^|[/_.-])(invalid|bad|broken|malformed|corrupt|fail|unparse?able|syntax[_-]?error))"};
  return Finds(kAnywhere, path) ||
         (IsPartOfTests(path) && !HasTestLikeName(path) && Finds(kAmongTests, path));
}

bool IsBenchmark(std::string_view path) {
  return std::ranges::any_of(Split(Parent(path), '/'), [](std::string_view folder) {
    return IsOneOf(AsciiLower(folder.substr(folder.find_last_of("_-") + 1)),
                   "bench benches benchmark benchmarks");
  });
}

bool IsInSourceLayout(std::string_view path) {
  return std::ranges::any_of(AllFileConventions(), [&](const FileConventions* files) {
    return !files->layout.source.empty() && Contains(path, files->layout.source.substr(1));
  });
}

bool IsTooling(std::string_view path) {
  static const RE2 kTooling(fmt::format(
      R"(^(({})/[^/]+/)?(\.[^/]+|scripts?|tools?|bin|ci|docs?|examples?|samples?|demos?|support|)"
      R"(build|xtask|fuzz(ing|ers?)?|perf(-\w+)?)/|(^|/)((vendor|third_party)/|\.[^/]+$)|)"
      R"(^run[_-]?tests?\.\w+$)",
      Join(AllListed(&FileConventions::workspace_folders), "|")));
  const auto lists_it = [&](const FileConventions* files) { return Finds(files->tooling, path); };
  return !IsInSourceLayout(path) &&
         (IsBenchmark(path) || IsInDependencyFolder(Parent(path)) ||
          RE2::PartialMatch(path, kTooling) || std::ranges::any_of(AllFileConventions(), lists_it));
}

}  // namespace patchvet
