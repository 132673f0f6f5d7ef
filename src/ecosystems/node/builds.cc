#include "ecosystems/node/builds.h"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/status.h"
#include "base/text.h"
#include "ecosystems/node/install.h"
#include "ecosystems/node/manager_choice.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/test_plan.h"

namespace patchvet::node {
namespace {

// The packages of a workspace, by their folders.
class PackageGraph {
 public:
  PackageGraph(const FileTree& tree, const std::string& root) : tree_(tree) {
    for (const std::string& folder : WorkspacesOf(tree, root))
      by_name_.emplace(ReadPackage(tree, folder)["name"].text, folder);
  }

  std::vector<std::string> Folders() const {
    std::vector<std::string> folders;
    for (const auto& [name, folder] : by_name_) folders.push_back(folder);
    return folders;
  }

  std::vector<std::string> UsedBy(const std::string& folder) const {
    const Document package = ReadPackage(tree_, folder);
    std::vector<std::string> used;
    for (const char* list : {"dependencies", "devDependencies", "peerDependencies"}) {
      for (const Document& entry : package[list].items) {
        const auto found = by_name_.find(entry.key);
        if (found != by_name_.end()) used.push_back(found->second);
      }
    }
    return used;
  }

  // These and all that they use, each after what it uses.
  std::vector<std::string> InOrder(const std::vector<std::string>& folders) const {
    std::set<std::string> seen;
    std::vector<std::string> order;
    for (const std::string& folder : folders) Visit(folder, seen, order);
    return order;
  }

 private:
  void Visit(const std::string& folder, std::set<std::string>& seen,
             std::vector<std::string>& order) const {
    constexpr size_t kMostPackages = 1000;  // It bounds the depth.
    if (seen.size() == kMostPackages || !seen.insert(folder).second) return;
    for (const std::string& used : UsedBy(folder)) Visit(used, seen, order);
    order.push_back(folder);
  }

  const FileTree& tree_;
  std::multimap<std::string, std::string> by_name_;
};

void AddEntryFiles(const Document& entry, std::vector<std::string>& files) {
  if (IsScriptFile(entry.text) && !Contains(entry.text, ".d.")) files.push_back(entry.text);
  for (const Document& item : entry.items) AddEntryFiles(item, files);
}

// Whether importing the package loads no file that is committed.
bool LoadsBuildOutput(const FileTree& tree, const std::string& folder) {
  const Document package = ReadPackage(tree, folder);
  const Document& exports = package["exports"];
  std::vector<std::string> files;
  AddEntryFiles(exports["."].present ? exports["."] : exports, files);
  if (files.empty()) {
    const std::string main = package["main"].present ? package["main"].text : "index";
    files = {main, main + ".js", main + ".ts", main + "/index.js"};
  }
  return std::ranges::none_of(files, [&](const std::string& file) {
    const auto mode = tree.Mode(NormalPath(JoinPath(folder, file)));
    return mode && mode != FileMode::kFolder;
  });
}

// As many runners' settings do, so that no build is needed.
bool MapsPackagesToSource(const ProjectFolder& project) {
  static const LazyRE2 kMapping = {R"(\balias\b|moduleNameMapper|[tT]sconfig-?[pP]aths)"};
  for (const char* runner : {"vitest", "vite", "jest"}) {
    for (const char* ending : {"js", "cjs", "mjs", "ts", "mts"}) {
      if (RE2::PartialMatch(project.Text(fmt::format("{}.config.{}", runner, ending)), *kMapping))
        return true;
    }
  }
  return false;
}

std::vector<std::string> SiblingsToBuild(const ProjectFolder& project, const ProjectFolder& root,
                                         const PackageGraph& graph) {
  if (MapsPackagesToSource(project) || MapsPackagesToSource(root)) return {};
  std::vector<std::string> users = {project.folder};
  if (project.folder == root.folder) std::ranges::move(graph.Folders(), std::back_inserter(users));
  std::vector<std::string> needed;
  for (const std::string& user : users) {
    for (std::string& used : graph.UsedBy(user)) needed.push_back(std::move(used));
  }
  needed = graph.InOrder(needed);
  std::erase_if(needed, [&](const std::string& folder) {
    return BuildScriptOf(project.tree, folder).empty() || !LoadsBuildOutput(project.tree, folder);
  });
  return needed;
}

std::string ScriptCommand(const ProjectFolder& project, const std::string& folder,
                          const std::string& script) {
  const std::string call = fmt::format(
      "npm --prefix {} run {}", QuoteForShell("./" + RelativePath(folder, project.folder)), script);
  return PlanBuild(call, project.tree, project.folder);
}

void AddLine(std::string line, std::vector<std::string>& lines) {
  if (!line.empty()) lines.push_back(std::move(line));
}

}  // namespace

std::string BuildScriptOf(const FileTree& tree, const std::string& folder) {
  const Document package = ReadPackage(tree, folder);
  for (const char* name : {"build", "compile"}) {
    if (package["scripts"][name].present) return name;
  }
  return "";
}

std::string BuildCommand(const ProjectFolder& project, const std::vector<std::string>& packages) {
  const PackageGraph graph(project.tree, WorkspaceRoot(project));
  std::vector<std::string> lines;
  for (const std::string& folder : graph.InOrder(packages)) {
    const std::string script = BuildScriptOf(project.tree, folder);
    if (script.empty()) continue;
    if (std::ranges::count(packages, folder) > 0 || LoadsBuildOutput(project.tree, folder))
      AddLine(ScriptCommand(project, folder, script), lines);
  }
  return Join(lines, " && ");
}

Rebuild RebuildOf(const ProjectFolder& project) {
  const ProjectFolder root{project.tree, WorkspaceRoot(project)};
  const PackageGraph graph(project.tree, root.folder);
  const std::vector<std::string> siblings = SiblingsToBuild(project, root, graph);
  std::vector<std::string> lines;
  // They ran in the set-up, on the source of that day.
  std::vector<std::string> installed =
      graph.InOrder(project.folder == root.folder ? graph.Folders() : std::vector{project.folder});
  installed.push_back(root.folder);
  for (const std::string& folder : installed) {
    const Document package = ReadPackage(project.tree, folder);
    for (const char* script : {"postinstall", "prepare"}) {
      if (package["scripts"][script].present)
        AddLine(ScriptCommand(project, folder, script), lines);
    }
  }
  AddLine(BuildCommand(project, siblings), lines);

  Rebuild rebuild{.for_base = !lines.empty()};
  if (project.Has("binding.gyp")) {
    lines.insert(lines.begin(),
                 fmt::format("{{ {}; }} && npm exec -c 'node-gyp rebuild'", kOwnHeaders));
  }
  rebuild.command = Join(lines, " && ");
  if (!rebuild.for_base) return rebuild;
  const std::string up =
      root.folder == project.folder ? "" : RelativePath(root.folder, project.folder) + '/';
  rebuild.sources = {up + "**"};
  for (const char* glob : {"*.md", "*.test.*", "*.spec.*", "test/**", "tests/**", "__tests__/**"})
    rebuild.sources.push_back(fmt::format("!{}**/{}", up, glob));
  return rebuild;
}

}  // namespace patchvet::node
