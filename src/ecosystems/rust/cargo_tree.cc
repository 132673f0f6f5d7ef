#include "ecosystems/rust/cargo_tree.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/test_names.h"

namespace patchvet::rust {
namespace {

// `list` has paths from the workspace's root, which may be globs.
bool NamesMember(const Document& list, const std::string& member) {
  return std::ranges::any_of(list.items, [&](const Document& pattern) {
    const std::string path = NormalPath(pattern.text);
    return path == member || (!member.empty() && GlobMatchesWhole('/' + path, member));
  });
}

std::vector<CargoWorkspace::Dependency> PathDependencies(const Document& manifest,
                                                         const std::string& package,
                                                         const Document& workspace,
                                                         const std::string& root) {
  std::vector<CargoWorkspace::Dependency> found;
  for (const Document* table : DependencyTables(manifest)) {
    for (const Document& own : table->items) {
      const bool inherits = own["workspace"].present;
      const Document& source = inherits ? workspace["dependencies"][own.key] : own;
      if (!source["path"].present) continue;
      CargoWorkspace::Dependency& one = found.emplace_back();
      one.folder = NormalPath(JoinPath(inherits ? root : package, source["path"].text));
      for (const Document* list : {&own["features"], &source["features"]}) {
        for (const Document& feature : list->items) one.features.insert(feature.text);
      }
      if (source["default-features"].text != "false" &&
          source["default_features"].text != "false") {
        one.features.insert("default");
      }
      one.is_certain = own["optional"].text != "true" && (table == &manifest["dependencies"] ||
                                                          table == &manifest["dev-dependencies"]);
    }
  }
  return found;
}

}  // namespace

Document ManifestIn(const FileTree& tree, std::string_view folder) {
  return ParseToml(ContentOf(tree, JoinPath(folder, kManifest))).value_or(Document());
}

std::optional<std::string> PackageOf(const FileTree& tree, std::string_view folder) {
  return FolderHolding(tree, folder, kManifest);
}

std::string WorkspaceOf(const FileTree& tree, std::string_view folder) {
  for (std::string_view above = folder;; above = Parent(above)) {
    if (ManifestIn(tree, above)["workspace"].present) return std::string(above);
    if (above.empty()) return PackageOf(tree, folder).value_or(std::string(folder));
  }
}

std::set<std::string> CratesBelow(const FileTree& tree, std::string_view project) {
  std::set<std::string> tops;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    if (!path.ends_with(kManifest) || BaseName(path) != kManifest || HasComponent(path, "vendor") ||
        IsInTestFolder(path, project, tree) || PackageOf(tree, Parent(Parent(path)))) {
      continue;
    }
    tops.emplace(Parent(path));
  }
  return tops;
}

CargoWorkspace CargoWorkspace::In(const FileTree& tree, const std::string& root) {
  const Document top = ManifestIn(tree, root);
  const Document& settings = top["workspace"];
  std::vector<std::string> pending = {root};
  for (const std::string& path : PathsBelow(tree.Paths(), root)) {
    if (!path.ends_with(kManifest) || BaseName(path) != kManifest) continue;
    if (NamesMember(settings["members"], RelativePath(Parent(path), root))) {
      pending.emplace_back(Parent(path));
    }
  }
  const auto is_member = [&](const std::string& folder) {
    const std::string member = NormalPath(RelativePath(folder, root));
    const auto is_it = [&](const Document& path) { return NormalPath(path.text) == member; };
    const auto holds_it = [&](const Document& path) {
      return IsWithin(member, NormalPath(path.text));
    };
    return folder == root || std::ranges::any_of(settings["members"].items, is_it) ||
           (settings.present && IsWithin(folder, root) &&
            std::ranges::none_of(settings["exclude"].items, holds_it));
  };
  CargoWorkspace workspace{.root = root};
  while (!pending.empty()) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    if (workspace.members.contains(folder) || !is_member(folder)) continue;
    Document manifest = ManifestIn(tree, folder);
    if (!manifest["package"].present) continue;
    Member& member = workspace.members[folder];
    member.dependencies = PathDependencies(manifest, folder, settings, root);
    member.manifest = std::move(manifest);
    member.is_default =
        settings["default-members"].present
            ? NamesMember(settings["default-members"], NormalPath(RelativePath(folder, root)))
            : folder == root || !top["package"].present;
    for (const Dependency& one : member.dependencies) pending.push_back(one.folder);
  }
  return workspace;
}

std::vector<const Document*> DependencyTables(const Document& manifest) {
  std::vector<const Document*> tables;
  for (const char* kind : {"dependencies", "dev-dependencies", "build-dependencies"}) {
    tables.push_back(&manifest[kind]);
    for (const Document& target : manifest["target"].items) tables.push_back(&target[kind]);
  }
  return tables;
}

std::string LibraryOf(const Document& manifest, const std::string& package) {
  const Document& path = manifest["lib"]["path"];
  return NormalPath(JoinPath(package, path.present ? path.text : "src/lib.rs"));
}

std::map<std::string, bool> DependenciesOnlyOfTests(const FileTree& tree,
                                                    std::string_view ignored) {
  std::map<std::string, bool> only_of_tests;
  for (const std::string& path : tree.Paths()) {
    if (BaseName(path) != kManifest || path == ignored) continue;
    const Document manifest = ManifestIn(tree, Parent(path));
    for (const Document& one : manifest["dev-dependencies"].items) {
      only_of_tests.emplace(one.key, true);
    }
    for (const Document& one : manifest["dependencies"].items) only_of_tests[one.key] = false;
  }
  return only_of_tests;
}

std::string CrateName(std::string_view name) {
  std::string crate(name);
  std::ranges::replace(crate, '-', '_');
  return crate;
}

std::string FileOfItem(const FileTree& tree, const std::string& root_file, std::string_view path) {
  std::string file = root_file;
  std::string folder(Parent(root_file));
  for (const std::string_view module : Split(path.substr(0, path.rfind(':') + 1), ':')) {
    if (module.empty()) continue;
    folder = JoinPath(folder, module);
    for (const std::string& candidate : {folder + ".rs", folder + "/mod.rs"}) {
      if (tree.Mode(candidate)) file = candidate;
    }
  }
  return file;
}

}  // namespace patchvet::rust
