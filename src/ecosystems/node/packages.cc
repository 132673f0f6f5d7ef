#include "ecosystems/node/packages.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/tree_text.h"
#include "syntax/language.h"

namespace patchvet::node {
namespace {

std::vector<std::string> WorkspaceGlobs(const FileTree& tree, std::string_view folder) {
  static const LazyRE2 kEntry = {R"(\s*-\s*['"]?([^'"#\s]+).*)"};
  const Document package = ReadPackage(tree, folder);
  const Document& listed = package["workspaces"];
  std::vector<std::string> globs;
  for (const Document& glob : (listed["packages"].present ? listed["packages"] : listed).items) {
    if (!glob.text.empty()) globs.push_back(glob.text);
  }
  const std::string yaml = TextOf(tree, folder, "pnpm-workspace.yaml");
  bool inside = false;
  for (const std::string_view line : Lines(yaml)) {
    std::string glob;
    if (inside && RE2::FullMatch(std::string(line), *kEntry, &glob)) {
      globs.push_back(glob);
    } else if (!Trim(line).empty() && !Trim(line).starts_with('#')) {
      inside = line.starts_with("packages:");
    }
  }
  return globs;
}

}  // namespace

Document ReadPackage(const FileTree& tree, std::string_view folder) {
  return ParseJson(TextOf(tree, folder, "package.json")).value_or(Document());
}

bool DependsOn(const FileTree& tree, std::string_view folder, std::string_view name) {
  return std::ranges::any_of(FoldersUpFrom(folder), [&](std::string_view above) {
    const Document package = ReadPackage(tree, above);
    return package["devDependencies"][name].present || package["dependencies"][name].present;
  });
}

std::vector<std::string> WorkspacesOf(const FileTree& tree, std::string_view folder) {
  const std::vector<std::string> globs = WorkspaceGlobs(tree, folder);
  std::vector<std::string> folders;
  for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
    if (BaseName(path) != "package.json" || Parent(path) == folder ||
        HasComponent(path, "node_modules")) {
      continue;
    }
    bool listed = false;
    for (const std::string_view glob : globs) {
      const bool excludes = glob.starts_with('!');
      const std::string pattern =
          JoinPath(NormalPath(glob.substr(excludes ? 1 : 0)), "package.json");
      if (GlobMatches(pattern, RelativePath(path, folder))) listed = !excludes;
    }
    if (listed) folders.emplace_back(Parent(path));
  }
  return folders;
}

bool IsScriptFile(std::string_view path) {
  return syntax::IsOneOf(Extension(path), ".js .mjs .cjs .jsx .ts .mts .cts .tsx");
}

bool Imports(const FileTree& tree, std::string_view path, std::string_view module) {
  const RE2 import(R"((from|require\(|import\(?)\s*['"])" + RE2::QuoteMeta(std::string(module)) +
                   "['\"]");
  return RE2::PartialMatch(TextOf(tree, "", path), import);
}

}  // namespace patchvet::node
