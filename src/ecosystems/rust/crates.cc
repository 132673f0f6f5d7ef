#include <absl/strings/ascii.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/dependencies/package_index.h"
#include "gates/dependencies/versions.h"
#include "gates/file_kinds.h"

namespace patchvet {
namespace {

bool IsOwnManifest(std::string_view path) { return BaseName(path) == "Cargo.toml"; }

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

std::optional<Manifest> ReadManifest(std::string_view /*path*/, std::string_view text) {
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

}  // namespace

const PackageIndex& CargoPackageIndex() {
  static constexpr PackageIndex kCargo = {
      .name = "cargo",
      .osv_name = "crates.io",
      .language_family = "rust",
      .usual_manifest = "Cargo.toml",
      .other_declarations = "BUILD BUILD.bazel BUCK",
      .is_manifest = IsOwnManifest,
      .read_manifest = ReadManifest,
      .normal_name = DashedName,
      .compare_versions = CompareSemanticVersions,
      .needed_by = NeededBy,
      .may_provide = IsNamedAfter,
      // A crate can be used only if it is declared.
      .is_installed = [](const GateInput&, std::string_view, std::string_view) { return false; }};
  return kCargo;
}

}  // namespace patchvet
