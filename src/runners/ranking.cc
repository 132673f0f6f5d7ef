#include "runners/ranking.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <unordered_map>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "runners/test_runner.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

constexpr std::string_view kForeignFolders =
    "vendor third_party thirdparty external extern deps testdata fixtures docs doc examples";

bool IsForeign(std::string_view in_project) {
  return std::ranges::any_of(Split(Parent(in_project), '/'), IsForeignFolder);
}

struct Candidate {
  const Ecosystem* ecosystem;
  const RunnerKind* kind;
  bool has_manifest = false;
  size_t weight = 1;  // Of each file of tests.
  size_t tests = 0;
  size_t sources = 0;

  // The highest wins.
  auto Score() const {
    return std::tuple(tests * weight, has_manifest, sources, !kind->loses_ties, -kind->precedence);
  }
};

// A tree may have very many files, so each costs only a look-up.
void CountFiles(const FileTree& tree, std::string_view project, std::vector<Candidate>& all) {
  std::unordered_map<std::string_view, Candidate*> by_extension;
  for (Candidate& candidate : all) {
    for (const std::string_view extension : Split(candidate.ecosystem->files().sources, ' ')) {
      if (!extension.empty()) by_extension[extension] = &candidate;
    }
  }
  std::string_view folder = "/";
  bool foreign = false;
  bool of_tests = false;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const auto found = by_extension.find(Extension(path));
    if (found == by_extension.end()) continue;
    if (Parent(path) != folder) {
      folder = Parent(path);
      foreign = IsForeign(std::string_view(path).substr(project.size()));
      of_tests = !foreign && IsInTestFolder(path, project, tree);
    }
    if (foreign) continue;
    Candidate& owner = *found->second;
    const auto holds_tests = owner.kind->holds_tests;
    if (holds_tests != nullptr ? holds_tests(path, project, tree, owner.sources)
                               : of_tests || IsNamedAsTest(path)) {
      ++owner.tests;
    }
    ++owner.sources;
  }
}

}  // namespace

bool IsForeignFolder(std::string_view name) {
  return !name.empty() && (syntax::IsOneOf(name, kForeignFolders) || IsDependencyFolder(name));
}

std::vector<const Ecosystem*> RankSuites(const FileTree& tree, std::string_view project) {
  std::vector<Candidate> candidates;
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.runners == nullptr || ecosystem.files == nullptr) continue;
    const FileConventions& files = ecosystem.files();
    Candidate& candidate =
        candidates.emplace_back(Candidate{&ecosystem, ecosystem.runners().data()});
    candidate.has_manifest =
        HasAnyOf(tree, project, files.manifests) || HasAnyOf(tree, project, files.test_settings);
    // A build script often only builds another language's extension.
    if (candidate.has_manifest) candidate.weight = files.manifests_are_build_scripts ? 4 : 8;
  }
  CountFiles(tree, project, candidates);
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.Score() != b.Score() ? a.Score() > b.Score() : a.ecosystem < b.ecosystem;
  });
  std::vector<const Ecosystem*> ranked;
  ranked.reserve(candidates.size());
  for (const Candidate& candidate : candidates) ranked.push_back(candidate.ecosystem);
  return ranked;
}

}  // namespace patchvet
