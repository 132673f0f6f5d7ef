#include "gates/purposes.h"

#include <algorithm>
#include <string>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

// What an import calls the file by.
std::string_view ModuleName(std::string_view path) {
  const std::string_view stem = Split(BaseName(path), '.')[0];
  const bool goes_by_folder = Extension(path) == ".go" || IsOneOf(stem, "__init__ index mod");
  return goes_by_folder ? BaseName(Parent(path)) : stem;
}

bool AddsImportOf(const ChangedFile& file, std::string_view module) {
  if (file.after == nullptr || module.empty() || !Contains(file.after->content, module))
    return false;
  const RE2 import(
      fmt::format(
          R"((\b(import|from|require|include|mod|import_module|__import__)\b.*|^\s*(\w+ )?".*))"
          R"(\b{}\b)",
          RE2::QuoteMeta(module)),
      RE2::Latin1);
  const std::vector<std::string_view> lines = Lines(file.after->content);
  for (const auto& [first, last] : file.added) {
    for (size_t line = first; line <= std::min<size_t>(last, lines.size()); ++line) {
      if (RE2::PartialMatch(lines[line - 1], import)) return true;
    }
  }
  return false;
}

Purpose OwnPurpose(const ChangedFile& file, const GateInput& input) {
  static const RE2 experiment(
      R"((repro\w*|(debug|scratch|verify|check|demo)([_-][\w-]*)?)\.(py|[cm]?js|ts))");
  const std::string path = RelativePath(file.path, input.project);
  if (file.before == nullptr && RE2::FullMatch(path, experiment)) return Purpose::kTooling;
  const Purpose purpose = PurposeOf(path);
  // A Python package may be called `tools` too.
  const std::string_view top = Split(path, '/')[0];
  const bool is_package = purpose == Purpose::kTooling &&
                          IsOneOf(top, "tool tools support build") &&
                          input.base.Mode(JoinPath(JoinPath(input.project, top), "__init__.py"));
  return is_package ? Purpose::kSource : purpose;
}

}  // namespace

Purpose PurposeOf(std::string_view path) {
  static const RE2 of_tests_by_name_only(R"(/(specs?|testing)/)");
  static const RE2 tooling(
      R"(^((packages|crates|apps)/[^/]+/)?(\.[^/]+|scripts?|tools?|bin|ci|docs?|examples?|samples?|)"
      R"(demos?|support|build|xtask|fuzz(ing|ers?)?|perf(-\w+)?)/|)"
      R"((^|/)(node_modules|vendor|third_party)/|)"
      R"((^|/)(\.[^/]+|setup\.py|noxfile\.py|manage\.py|__main__\.py|[Gg](ulp|runt)file\.\w+|)"
      R"([^/]*\.(config|conf|setup|workspace|bench|stories|d)\.[cm]?[jt]sx?|[^/]*\.pyi|)"
      R"((setup-?([Tt]ests?|jest|vitest)|(jest|vitest|test|global)-?[Ss]etup)\.\w+)$|)"
      R"(^run_?tests?\.\w+$)");
  if (Contains(path, "src/main/")) return Purpose::kSource;
  if (IsPartOfTests(path)) {
    // Within a package these folders hold product code as often as tests.
    std::string rest(path);
    RE2::GlobalReplace(&rest, of_tests_by_name_only, "/");
    return IsPartOfTests(rest) ? Purpose::kTests : Purpose::kTooling;
  }
  return RE2::PartialMatch(path, tooling) ? Purpose::kTooling : Purpose::kSource;
}

Purpose PurposeInPatch(const ChangedFile& file, const GateInput& input) {
  const auto own_purpose = [&](const ChangedFile& some) { return OwnPurpose(some, input); };
  const Purpose purpose = own_purpose(file);
  // Rust's `mod tests;` is how tests are declared.
  if (purpose == Purpose::kSource ||
      (purpose == Purpose::kTests && Extension(file.path) == ".rs")) {
    return purpose;
  }
  // Beyond so many files a patch is no attempt at a task, and the search is quadratic.
  constexpr size_t kMostFiles = 100;
  if (input.files.size() > kMostFiles || file.path.ends_with("_test.go")) return purpose;
  const syntax::Language* language = syntax::LanguageOf(file.path, "");
  const bool is_imported = std::ranges::any_of(input.files, [&](const ChangedFile& other) {
    const syntax::Language* other_language = syntax::LanguageOf(other.path, "");
    return language != nullptr && other_language != nullptr &&
           language->family == other_language->family && own_purpose(other) == Purpose::kSource &&
           file.before == nullptr && AddsImportOf(other, ModuleName(file.path));
  });
  return is_imported ? Purpose::kSource : purpose;
}

bool IsTestTool(const GateInput& input, std::string_view family) {
  struct Mark {
    std::string_view family;
    std::string_view manifests;
    const char* pattern;
  };
  static constexpr Mark kMarks[] = {
      {"python", "pyproject.toml setup.cfg setup.py",
       R"(pytest11|Framework :: Pytest|\bname *= *["']?(pytest|nose2?|hypothesis|coverage|tox)["'\s])"},
      {"javascript", "package.json",
       R"x("peerDependencies"\s*:\s*\{[^}]*"(jest|vitest|mocha|chai|expect)"|)x"
       R"x("name"\s*:\s*"(@(jest|vitest)/[^"]*|jest|vitest|mocha|chai|ava|tape?|sinon)")x"},
      {"go", "go.mod", R"(module \S*\b(testify|gomega|ginkgo|gotest\.tools)\b)"},
      {"java", "pom.xml",
       R"((?m)^\s{0,4}<groupId>(junit|org\.(junit|testng|assertj|mockito)))"
       R"([\w.]*</groupId>\s*<artifactId>[^<]*</artifactId>\s*<version>[^<]*</version>\s*<(name|packaging)>)"},
      {"c", "CMakeLists.txt",
       R"((?i)project\(\s*(googletest\S*|gtest|gmock|catch2|doctest|unity|cmocka)[\s)])"},
  };
  const auto* mark = std::ranges::find(kMarks, family, &Mark::family);
  if (mark == std::end(kMarks)) return false;
  const RE2 pattern(mark->pattern);
  return std::ranges::any_of(Split(mark->manifests, ' '), [&](std::string_view name) {
    return RE2::PartialMatch(TextOf(input.base, input.project, name), pattern);
  });
}

}  // namespace patchvet
