#include "ecosystems/rust/cargo_tree.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"

namespace patchvet::rust {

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
