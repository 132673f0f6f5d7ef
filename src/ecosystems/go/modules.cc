#include <algorithm>

#include "base/file_system.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/go/go_tree.h"
#include "gates/dependencies/package_index.h"
#include "gates/file_kinds.h"

namespace patchvet::go {
namespace {

constexpr std::string_view kStandardFolders =
    "C archive bufio bytes cmp compress container context crypto database debug embed encoding "
    "errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin "
    "reflect regexp runtime slices sort strconv strings structs sync syscall testing text time "
    "unicode unique unsafe weak";

std::optional<Manifest> ReadDeclarations(std::string_view /*path*/, std::string_view text) {
  Manifest manifest;
  const std::vector<std::string_view> lines = Lines(text);
  for (const Directive& entry : ReadDirectives(text, "module")) manifest.own_name = entry.words[0];
  for (const Directive& entry : ReadDirectives(text, "require")) {
    if (entry.words.size() < 2) continue;
    manifest.requirements.push_back(
        {.name = entry.words[0],
         .constraint = entry.words[1],
         .line = static_cast<uint32_t>(entry.line + 1),
         .is_exact = true,
         .is_indirect = entry.line < lines.size() && Contains(lines[entry.line], "// indirect")});
  }
  // "old [version] => new [version]". A folder has no version.
  for (const Directive& entry : ReadDirectives(text, "replace")) {
    const auto arrow = std::ranges::find(entry.words, "=>");
    Requirement found{.name = entry.words[0], .is_local = true};
    if (entry.words.end() - arrow >= 3) {
      found = {.name = arrow[1], .alias = entry.words[0], .constraint = arrow[2], .is_exact = true};
    }
    found.line = entry.line + 1;
    manifest.requirements.push_back(std::move(found));
  }
  return manifest;
}

// The major version is in a module's path: example.com/a/v2, or gopkg.in/a.v3.
std::string WithoutMajorVersion(std::string_view name) {
  static const LazyRE2 kMajor = {R"(^(gopkg\.in/.+)\.v\d+$|^([^/]+/.+)/v\d+$)"};
  std::string path(name);
  // On a forge, the second part names an owner and the third a repository, which may be called v2.
  const bool is_repository = name.starts_with("git") && std::ranges::count(name, '/') == 2;
  if (!is_repository) RE2::Replace(&path, *kMajor, R"(\1\2)");
  return path;
}

std::string NeededBy(std::string_view module) {
  const std::string_view top = module.substr(0, module.find('/'));
  return module.starts_with('.') || IsOneOf(top, kStandardFolders) ? "" : std::string(module);
}

bool MayProvide(std::string_view package, std::string_view needed) {
  return !package.empty() && IsWithin(needed, package);
}

// Vendored, or in a standard library that is newer than the list above. Code outside any module
// finds its imports in ways that cannot be seen from here.
bool IsInstalled(const GateInput& input, std::string_view importer, std::string_view needed) {
  const auto module = FolderHolding(input.patched, Parent(importer), "go.mod");
  if (!module || input.patched.Mode(JoinPath(JoinPath(*module, "vendor"), needed))) return true;
  if (Contains(needed, ".")) return false;
  const auto go = RealPath(input.tools.Find("go").value_or(""));
  return go.ok() && IsFolder(JoinPath(Parent(Parent(*go)), JoinPath("src", needed)));
}

}  // namespace

std::span<const PackageIndex> Indexes() {
  static const PackageIndex kIndex = {
      .name = "go",
      .osv_name = "Go",
      .manifests = "go.mod",
      .default_manifest = "go.mod",
      .read_manifest = ReadDeclarations,
      .without_version = WithoutMajorVersion,
      .needed_by = NeededBy,
      .known_module = {R"((?m)^[ \t]*import "([\w./@-]+))"},
      .may_provide = MayProvide,
      .is_installed = IsInstalled,
      .imports_by_file_name = false,
  };
  return {&kIndex, 1};
}

}  // namespace patchvet::go
