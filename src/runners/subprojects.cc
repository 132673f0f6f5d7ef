#include "runners/subprojects.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "runners/ranking.h"
#include "runners/test_runner.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

struct Mark {
  const Ecosystem* ecosystem;
  bool is_manifest;
};

const std::unordered_multimap<std::string_view, Mark>& MarksByName() {
  static const auto* const kMarks = [] {
    auto* marks = new std::unordered_multimap<std::string_view, Mark>;
    for (const Ecosystem& ecosystem : Ecosystems()) {
      if (ecosystem.runners == nullptr) continue;
      const auto add = [&](std::string_view names, bool is_manifest) {
        for (const std::string_view name : Split(names, ' ')) {
          marks->emplace(name, Mark{&ecosystem, is_manifest});
        }
      };
      add(ConventionsOf(ecosystem).manifests, true);
      add(ConventionsOf(ecosystem).test_settings, false);
      add(ecosystem.runners().front().project_marks, false);
    }
    return marks;
  }();
  return *kMarks;
}

// Projects that tests work on may fail on purpose. A folder of tests may have a manifest, though.
bool IsFixture(std::string_view mark, std::string_view project, const FileTree& tree) {
  const std::string own = RelativePath(mark, project);
  const std::string_view folder = Parent(mark);
  const FolderName name = ReadFolderName(folder);
  return IsTestData(own) || IsInDependencyFolder(own) || Contains(own, "{{") ||
         (name != FolderName::kSuite && name != FolderName::kTests &&
          IsInTestFolder(folder, project, tree));
}

}  // namespace

bool IsAside(std::string_view folder) {
  return std::ranges::any_of(Split(folder, '/'), [](std::string_view name) {
    return IsForeignFolder(name) || name.starts_with('.') ||
           syntax::IsOneOf(name,
                           "example sample samples demo demos playground playgrounds template "
                           "templates website site documentation bench benches benchmark "
                           "benchmarks fuzz vendored _vendor third-party 3rdparty");
  });
}

std::vector<Subproject> FindSubprojects(const FileTree& tree, std::string_view project,
                                        const std::vector<std::string>& changed) {
  const auto& marks = MarksByName();
  std::map<std::pair<std::string_view, const Ecosystem*>, bool> marked;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const auto [first, last] = marks.equal_range(BaseName(path));
    if (first == last) continue;
    const std::string_view folder = Parent(path);
    if (folder != project) {
      const bool is_aside = IsAside(RelativePath(folder, project)) ||
                            (Parent(folder) == project && IsInTestFolder(path, project, tree));
      if (is_aside && PathsBelow(changed, folder).empty()) continue;
      if (IsFixture(path, project, tree)) continue;
    }
    for (auto mark = first; mark != last; ++mark) {
      marked[{folder, mark->second.ecosystem}] |= mark->second.is_manifest;
    }
  }

  std::vector<Subproject> found;
  for (const auto& [place, has_manifest] : marked) {
    const auto& [folder, ecosystem] = place;
    bool is_part = false;
    if (!has_manifest || ConventionsOf(*ecosystem).manifests_are_build_scripts) {
      is_part = !has_manifest && folder != project && ReadFolderName(folder) != FolderName::kOther;
      for (std::string_view outer = folder; outer != project && !is_part;) {
        outer = Parent(outer);
        const auto around = marked.find({outer, ecosystem});
        is_part = around != marked.end() && (around->second || !has_manifest);
      }
    }
    if (!is_part) found.push_back({std::string(folder), ecosystem, has_manifest});
  }
  return found;
}

const Ecosystem* EcosystemOfFile(std::string_view path) {
  const std::string_view family = FamilyOf(path);
  for (const Ecosystem& ecosystem : Ecosystems()) {
    const FileConventions& files = ConventionsOf(ecosystem);
    const auto lists_it = [&](std::string_view globs) { return IsListed(path, globs); };
    if (ecosystem.runners != nullptr &&
        (ecosystem.name == family ||
         std::ranges::any_of(std::array{files.manifests, files.lock_files, files.install_settings,
                                        files.test_settings},
                             lists_it))) {
      return &ecosystem;
    }
  }
  return nullptr;
}

}  // namespace patchvet
