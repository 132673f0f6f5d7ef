#include <absl/strings/ascii.h>

#include "base/document.h"
#include "base/text.h"
#include "gates/dependencies/package_index.h"
#include "gates/file_kinds.h"

namespace patchvet::rust {
namespace {

void AddTable(const Document& table, Manifest& manifest) {
  for (const Document& entry : table.items) {
    const bool renamed = entry["package"].present;
    const std::string constraint =
        entry.text + entry["version"].text + entry["rev"].text + entry["tag"].text;
    manifest.requirements.push_back(
        {.name = renamed ? entry["package"].text : entry.key,
         .alias = renamed ? entry.key : "",
         .constraint = constraint,
         .origin = entry["git"].text + entry["registry"].text,
         .line = entry.line,
         .is_exact = constraint.starts_with('='),
         .is_local = entry["path"].present || entry["workspace"].present});
  }
}

void AddTablesOf(const Document& holder, Manifest& manifest) {
  for (const std::string_view name : {"dependencies", "dev-dependencies", "build-dependencies",
                                      "dev_dependencies", "build_dependencies"}) {
    AddTable(holder[name], manifest);
  }
}

std::optional<Manifest> ReadDeclarations(std::string_view /*path*/, std::string_view text) {
  const std::optional<Document> file = ParseToml(text);
  if (!file) return std::nullopt;
  Manifest manifest{.own_name = (*file)["package"]["name"].text};
  AddTablesOf(*file, manifest);
  AddTablesOf((*file)["workspace"], manifest);
  for (const Document& target : (*file)["target"].items) AddTablesOf(target, manifest);
  for (const Document& registry : (*file)["patch"].items) AddTable(registry, manifest);
  if (const Document& library = (*file)["lib"]["name"]; library.present) {
    manifest.requirements.push_back({.name = library.text, .is_local = true});
  }
  return manifest;
}

std::string NeededBy(std::string_view module) {
  const std::string_view top = Trim(module.substr(0, module.find(':')));
  // A capital starts the name of a type, as in `use Ordering::*`.
  if (top.empty() || !absl::ascii_islower(top[0]) || top.starts_with("r#") ||
      top.starts_with("rustc_") ||
      IsOneOf(top, "std core alloc proc_macro test crate self super")) {
    return "";
  }
  return std::string(top);
}

// A path may also start at a module that the file defines or has imported.
std::set<std::string_view> NamesInScope(const syntax::Tree& tree,
                                        const std::vector<syntax::Import>& imports) {
  std::set<std::string_view> names;
  for (const syntax::Node node : tree.root().Subtree()) {
    if (node.kind() == "mod_item") names.insert(node.Child("name").text());
  }
  for (const syntax::Import& import : imports) {
    for (const syntax::ImportedName& name : import.names) {
      if (name.local != import.module) names.insert(name.local);
    }
  }
  return names;
}

bool MayProvide(std::string_view package, std::string_view needed) {
  return IsNamedAfter(package, needed, "* *io *lib *2 *3 *4");
}

}  // namespace

std::span<const PackageIndex> Indexes() {
  static const PackageIndex kIndex = {
      .name = "cargo",
      .osv_name = "crates.io",
      .manifests = "Cargo.toml",
      .default_manifest = "Cargo.toml",
      .read_manifest = ReadDeclarations,
      .other_declarations = "BUILD BUILD.bazel BUCK",
      .normal_name = DashedName,
      .needed_by = NeededBy,
      .names_in_scope = NamesInScope,
      .known_module =
          {R"((?m)^[ \t]*(?:pub(?:\(.*?\))? )?(?:use|mod|extern crate) (?:::|\{)?(\w+))"},
      .may_provide = MayProvide,
  };
  return {&kIndex, 1};
}

}  // namespace patchvet::rust
