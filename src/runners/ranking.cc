#include "runners/ranking.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "runners/test_files.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;

struct Traits {
  SuiteLanguage language;
  std::string_view extensions;
  std::string_view manifests;
  size_t weight;  // Of each test file, where a manifest is in the project's folder.
};

// CMake often only builds another language's extension.
constexpr Traits kTraits[] = {
    {SuiteLanguage::kGo, ".go", "go.mod go.work", 8},
    {SuiteLanguage::kRust, ".rs", "Cargo.toml", 8},
    {SuiteLanguage::kJava, ".java .kt .scala .groovy", "pom.xml", 8},
    {SuiteLanguage::kPython, ".py", "pyproject.toml setup.py setup.cfg pytest.ini tox.ini", 8},
    {SuiteLanguage::kJavaScript, ".js .mjs .cjs .jsx .ts .mts .cts .tsx", "package.json", 8},
    {SuiteLanguage::kNative, ".c .cc .cpp .cxx", "CMakeLists.txt", 4},
};

constexpr std::string_view kForeignFolders =
    "node_modules vendor third_party thirdparty external extern deps testdata fixtures docs doc "
    "examples";
constexpr size_t kMostFilesRead = 200;

bool IsForeign(std::string_view in_project) {
  return std::ranges::any_of(Split(Parent(in_project), '/'), [](std::string_view folder) {
    return !folder.empty() && IsOneOf(folder, kForeignFolders);
  });
}

bool HoldsTests(const Traits& traits, const std::string& path, std::string_view project,
                const FileTree& tree, size_t sources_so_far) {
  switch (traits.language) {
    case SuiteLanguage::kGo:
      return path.ends_with("_test.go");
    case SuiteLanguage::kPython:
      return IsNamedAsTest(path);
    case SuiteLanguage::kRust:
      return IsTestFile(path, project, tree) ||
             (sources_so_far < kMostFilesRead &&
              Contains(tree.Read(path).value_or(File{}).content, "test]"));
    case SuiteLanguage::kNative:
      return Contains(AsciiLower(RelativePath(path, project)), "test");
    default:
      return IsTestFile(path, project, tree);
  }
}

// Weighted tests, then whether there is a manifest, then the size of the source.
using Score = std::tuple<size_t, bool, size_t>;

Score ScoreOf(const Traits& traits, const FileTree& tree, std::string_view project) {
  const bool has_manifest = std::ranges::any_of(
      Split(traits.manifests, ' '),
      [&](std::string_view name) { return tree.Mode(JoinPath(project, name)).has_value(); });
  size_t tests = 0;
  size_t sources = 0;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const std::string_view extension = Extension(path);
    if (extension.empty() || !IsOneOf(extension, traits.extensions) ||
        IsForeign(std::string_view(path).substr(project.size()))) {
      continue;
    }
    if (HoldsTests(traits, path, project, tree, sources++)) ++tests;
  }
  return {tests * (has_manifest ? traits.weight : 1), has_manifest, sources};
}

}  // namespace

std::vector<SuiteLanguage> RankSuites(const FileTree& tree, std::string_view project) {
  std::vector<std::pair<Score, SuiteLanguage>> scores;
  scores.reserve(std::size(kTraits));
  for (const Traits& traits : kTraits) {
    scores.emplace_back(ScoreOf(traits, tree, project), traits.language);
  }
  std::ranges::sort(scores, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  });
  std::vector<SuiteLanguage> languages;
  languages.reserve(scores.size());
  for (const auto& [score, language] : scores) languages.push_back(language);
  return languages;
}

}  // namespace patchvet
