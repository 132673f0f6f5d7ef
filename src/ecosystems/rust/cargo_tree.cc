#include "ecosystems/rust/cargo_tree.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::cargo {

Document ManifestIn(const FileTree& tree, std::string_view folder) {
  const absl::StatusOr<File> file = tree.Read(JoinPath(folder, kManifest));
  return file.ok() ? ParseToml(file->content).value_or(Document()) : Document();
}

std::optional<std::string> PackageOf(const FileTree& tree, std::string_view folder) {
  for (;; folder = Parent(folder)) {
    if (tree.Mode(JoinPath(folder, kManifest))) return std::string(folder);
    if (folder.empty()) return std::nullopt;
  }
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

}  // namespace patchvet::cargo
