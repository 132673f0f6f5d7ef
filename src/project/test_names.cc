#include "project/test_names.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;

bool NameHas(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

std::string_view Stem(std::string_view path) {
  std::string_view stem = BaseName(path);
  stem.remove_suffix(Extension(path).size());
  return stem;
}

bool EndsWithOneOf(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

}  // namespace

bool IsNamedAsTest(std::string_view path) {
  const std::string_view stem = Stem(path);
  return stem.starts_with("test_") || stem == "test" || stem == "tests" ||
         EndsWithOneOf(stem, {"_test", "_tests", ".test", ".spec", "Test", "Tests"});
}

bool IsNamedAsSetup(std::string_view path) {
  return BaseName(path) == "conftest.py" ||
         IsOneOf(
             Stem(path),
             "setupTests jest.setup jest-setup vitest.setup vitest-setup mocha.setup mocha-setup");
}

bool HasTestLikeName(std::string_view path) {
  const std::string_view stem = Stem(path);
  return IsNamedAsTest(path) || IsNamedAsSetup(path) || stem.starts_with("test-") ||
         IsOneOf(AsciiLower(stem), "testutil testutils testhelper testhelpers") ||
         EndsWithOneOf(stem, {"-test", "-tests", "_unittest", "_spec", "-spec", "Spec", ".test-d"});
}

std::string SubjectName(std::string_view path) {
  static const LazyRE2 kAffix = {R"(^test[_-]|[_-]?(tests?|spec)$)"};
  std::string name = AsciiLower(Split(BaseName(path), '.')[0]);
  RE2::GlobalReplace(&name, *kAffix, "");
  return name;
}

bool IsNamedAsGoHelper(std::string_view name) {
  static const LazyRE2 kName = {
      R"(^test|[^a]test(s|ing|utils?|helpers?)?$|^(mock|fake|assert|fixture)|mocks?$)"};
  return NameHas(AsciiLower(name), *kName);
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
  if (IsOneOf(name,
              "test testing spec specs e2e unittest unittests testsuite integrationtest e2etest")) {
    return FolderName::kSuite;
  }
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
        !base.Mode(JoinPath(folder, "__init__.py"))) {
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
  return NameHas(path, *kAnywhere) ||
         (IsPartOfTests(path) && !HasTestLikeName(path) && NameHas(path, *kAmongTests));
}

bool IsBenchmark(std::string_view path) {
  return std::ranges::any_of(Split(Parent(path), '/'), [](std::string_view folder) {
    return IsOneOf(AsciiLower(folder.substr(folder.find_last_of("_-") + 1)),
                   "bench benches benchmark benchmarks");
  });
}

bool IsTooling(std::string_view path) {
  static const LazyRE2 kTooling = {
      R"(^((packages|crates|apps)/[^/]+/)?(\.[^/]+|scripts?|tools?|bin|ci|docs?|examples?|samples?|)"
      R"(demos?|support|build|xtask|fuzz(ing|ers?)?|perf(-\w+)?)/|)"
      R"((^|/)(node_modules|vendor|third_party)/|)"
      R"((^|/)(\.[^/]+|setup\.py|noxfile\.py|manage\.py|__main__\.py|[Gg](ulp|runt)file\.\w+|)"
      R"([^/]*\.(config|conf|setup|workspace|bench|stories|min|d)\.[cm]?[jt]sx?|[^/]*\.pyi|)"
      R"((setup-?([Tt]ests?|jest|vitest)|(jest|vitest|test|global)-?[Ss]etup)\.\w+)$|)"
      R"(^run[_-]?tests?\.\w+$)"};
  return !Contains(path, "src/main/") && (IsBenchmark(path) || NameHas(path, *kTooling));
}

}  // namespace patchvet
