#include <algorithm>

#include "base/file_system.h"
#include "gates/dependencies/package_index.h"
#include "gates/dependencies/versions.h"
#include "gates/file_kinds.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

constexpr std::string_view kStandardFolders =
    "C archive bufio bytes cmp compress container context crypto database debug embed encoding "
    "errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin "
    "reflect regexp runtime slices sort strconv strings structs sync syscall testing text time "
    "unicode unique unsafe weak";

bool IsOwnManifest(std::string_view path) { return BaseName(path) == "go.mod"; }

std::vector<std::string> WordsOf(std::string_view line) {
  std::string text(line.substr(0, line.find("//")));
  std::ranges::replace_if(text, [](char c) { return Contains("\t\"`()", {&c, 1}); }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : Split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// "old [version] => new [version]"
Requirement ReadReplacement(const std::vector<std::string>& words) {
  const auto arrow = std::ranges::find(words, "=>");
  if (words.end() - arrow < 3) return {.name = words[0], .is_local = true};
  return {.name = arrow[1], .alias = words[0], .constraint = arrow[2], .is_exact = true};
}

std::optional<Manifest> ReadManifest(std::string_view /*path*/, std::string_view text) {
  Manifest manifest;
  std::string block;
  uint32_t number = 0;
  for (const std::string_view line : Lines(text)) {
    ++number;
    if (Trim(line).starts_with(')')) block.clear();
    std::vector<std::string> words = WordsOf(line);
    if (words.empty()) continue;
    const std::string verb = block.empty() ? words[0] : block;
    if (block.empty()) words.erase(words.begin());
    if (words.empty()) {
      if (Trim(line.substr(0, line.find("//"))).ends_with('(')) block = verb;
    } else if (verb == "module") {
      manifest.own_name = words[0];
    } else if (verb == "replace") {
      manifest.requirements.push_back(ReadReplacement(words));
      manifest.requirements.back().line = number;
    } else if (verb == "require" && words.size() > 1) {
      manifest.requirements.push_back({.name = words[0],
                                       .constraint = words[1],
                                       .line = number,
                                       .is_exact = true,
                                       .is_indirect = Contains(line, "// indirect")});
    }
  }
  return manifest;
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
  const std::vector<std::string_view> folders = FoldersUpFrom(Parent(importer));
  const auto module = std::ranges::find_if(folders, [&](std::string_view folder) {
    return input.patched.Mode(JoinPath(folder, "go.mod")).has_value();
  });
  if (module == folders.end() ||
      input.patched.Mode(JoinPath(JoinPath(*module, "vendor"), needed))) {
    return true;
  }
  if (Contains(needed, ".")) return false;
  const auto go = RealPath(input.tools.Find("go").value_or(""));
  return go.ok() && IsFolder(JoinPath(Parent(Parent(*go)), JoinPath("src", needed)));
}

}  // namespace

const PackageIndex& GoPackageIndex() {
  static constexpr PackageIndex kGo = {
      .name = "go",
      .osv_name = "Go",
      .language_family = "go",
      .usual_manifest = "go.mod",
      .is_manifest = IsOwnManifest,
      .read_manifest = ReadManifest,
      .normal_name = [](std::string_view name) { return std::string(name); },
      .compare_versions = CompareSemanticVersions,
      .needed_by = NeededBy,
      .may_provide = MayProvide,
      .is_installed = IsInstalled,
      .imports_by_file_name = false};
  return kGo;
}

}  // namespace patchvet
