#include "gates/purposes.h"

#include <algorithm>
#include <string>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/tree_text.h"

namespace patchvet {

bool IsToolingIn(const ChangedFile& file, const GateInput& input) {
  static const RE2 experiment(
      R"((repro\w*|(debug|scratch|verify|check|demo)([_-][\w-]*)?)\.(py|[cm]?js|ts))");
  const std::string path = RelativePath(file.path, input.project);
  if (file.before == nullptr && RE2::FullMatch(path, experiment)) return true;
  // A Python package may be called `tools` too.
  const std::string_view top = Split(path, '/')[0];
  const bool is_package = IsOneOf(top, "tool tools support build") &&
                          input.base.Mode(JoinPath(JoinPath(input.project, top), "__init__.py"));
  return IsTooling(path) && !is_package;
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
