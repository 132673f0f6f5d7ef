#include "runners/ranking.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <unordered_map>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_names.h"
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

struct Count {
  size_t tests = 0;
  size_t sources = 0;
};

// In the order of kTraits. A tree may have very many files, so each costs only a look-up.
std::vector<Count> CountFiles(const FileTree& tree, std::string_view project) {
  std::unordered_map<std::string_view, size_t> by_extension;
  for (size_t i = 0; i < std::size(kTraits); ++i) {
    for (const std::string_view extension : Split(kTraits[i].extensions, ' ')) {
      by_extension[extension] = i;
    }
  }
  std::vector<Count> counts(std::size(kTraits));
  std::string_view folder = "/";
  bool foreign = false;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const auto found = by_extension.find(Extension(path));
    if (found == by_extension.end()) continue;
    if (Parent(path) != folder) {
      folder = Parent(path);
      foreign = IsForeign(std::string_view(path).substr(project.size()));
    }
    if (foreign) continue;
    Count& count = counts[found->second];
    if (HoldsTests(kTraits[found->second], path, project, tree, count.sources++)) ++count.tests;
  }
  return counts;
}

// Weighted tests, then whether there is a manifest, then the size of the source.
using Score = std::tuple<size_t, bool, size_t>;

Score ScoreOf(const Traits& traits, Count count, const FileTree& tree, std::string_view project) {
  const bool has_manifest = std::ranges::any_of(
      Split(traits.manifests, ' '),
      [&](std::string_view name) { return tree.Mode(JoinPath(project, name)).has_value(); });
  return {count.tests * (has_manifest ? traits.weight : 1), has_manifest, count.sources};
}

}  // namespace

std::vector<SuiteLanguage> RankSuites(const FileTree& tree, std::string_view project) {
  const std::vector<Count> counts = CountFiles(tree, project);
  std::vector<std::pair<Score, SuiteLanguage>> scores;
  scores.reserve(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    scores.emplace_back(ScoreOf(kTraits[i], counts[i], tree, project), kTraits[i].language);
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
