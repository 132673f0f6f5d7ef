#include "setup/package_manager.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>

#include "base/shell.h"
#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

std::string RootOf(const PackageManager& manager, const ProjectFolder& project) {
  return manager.root != nullptr ? manager.root(project) : project.folder;
}

void AddHost(std::string_view host, std::vector<std::string>& hosts) {
  if (std::ranges::count(hosts, host) == 0) hosts.emplace_back(host);
}

}  // namespace

bool ProjectFolder::HasFileEndingIn(std::string_view ending) const {
  return std::ranges::any_of(PathsBelow(tree.Paths(), folder),
                             [&](const std::string& path) { return path.ends_with(ending); });
}

std::vector<std::string> VariablesOfAll(NameList PackageManager::* list,
                                        const SandboxFiles& files) {
  std::vector<std::string> variables;
  for (const PackageManager* manager : PackageManagers()) {
    for (const std::string_view variable : manager->*list) {
      absl::StrReplaceAll({{"{deps}", files.InSetupFolder("")}}, &variables.emplace_back(variable));
    }
  }
  return variables;
}

ManagerList ManagersOf(const ProjectFolder& project, const Ecosystem* only) {
  ManagerList candidates;
  ManagerList found;
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.managers == nullptr || (only != nullptr && only != &ecosystem)) continue;
    for (const PackageManager& manager : ecosystem.managers()) {
      candidates.push_back(&manager);
      if (manager.detect != nullptr ? manager.detect(project) : project.Has(manager.manifest)) {
        found.push_back(&manager);
        break;
      }
    }
  }
  // One that only names tools installs nothing.
  const auto installs = [](const PackageManager* manager) {
    return !manager->command.empty() || manager->make_command != nullptr;
  };
  for (const PackageManager* manager : candidates) {
    const std::string_view ending = manager->fallback_ending;
    if (!ending.empty() && std::ranges::none_of(found, installs) && project.HasFileEndingIn(ending))
      found.push_back(manager);
  }
  return found;
}

ToolRequests ToolsOf(const ProjectFolder& project, const ManagerList& managers) {
  ToolRequests all;
  for (const PackageManager* manager : managers) {
    if (manager->tools != nullptr)
      std::ranges::move(manager->tools(project), std::back_inserter(all));
    for (const ToolchainKind* kind : ToolchainKinds()) {
      for (const Tool& tool : kind->tools) {
        if (tool.is_language && std::ranges::count(manager->programs, tool.program) > 0)
          all.push_back({std::string(tool.program)});
      }
    }
  }
  return all;
}

std::string InstallFolder(const ProjectFolder& project, const ManagerList& managers) {
  std::set<std::string> roots;
  for (const PackageManager* manager : managers) roots.insert(RootOf(*manager, project));
  return roots.size() == 1 ? *roots.begin() : project.folder;
}

std::string DefaultSetupCommand(const ProjectFolder& project, Toolchain& toolchain,
                                const ManagerList& managers) {
  std::vector<std::string> lines;
  for (const PackageManager* manager : managers) {
    const ProjectFolder root{project.tree, RootOf(*manager, project)};
    std::string line = manager->make_command != nullptr ? manager->make_command(root, toolchain)
                                                        : std::string(manager->command);
    toolchain.Add(manager->programs.front());
    if (line.empty()) continue;
    const bool is_elsewhere = root.folder != project.folder;
    if ((managers.size() > 1 || is_elsewhere) && (Contains(line, " || ") || Contains(line, "; ")))
      line = fmt::format("{{ {}; }}", line);
    if (is_elsewhere) {
      line = fmt::format("(cd {} && {})", QuoteForShell(RelativePath(root.folder, project.folder)),
                         line);
    }
    lines.push_back(std::move(line));
  }
  return Join(lines, " && ");
}

std::string DefaultSetupCommand(const ProjectFolder& project, Toolchain& toolchain) {
  return DefaultSetupCommand(project, toolchain, ManagersOf(project));
}

std::vector<std::string> DefaultSetupHosts(const ProjectFolder& project, const UserSettings& user) {
  ManagerList managers = ManagersOf(project);
  for (const ToolRequest& request : ToolsOf(project, managers)) {
    const auto is_its = [&](const PackageManager* manager) {
      return manager->programs.front() == request.program;
    };
    const auto other = std::ranges::find_if(PackageManagers(), is_its);
    if (other != PackageManagers().end()) managers.push_back(*other);
  }
  std::vector<std::string> hosts;
  for (const PackageManager* manager : managers) {
    for (const std::string& host : FindRegistry(*manager, user).hosts) AddHost(host, hosts);
  }
  return hosts;
}

Registry FindRegistry(const PackageManager& manager, const UserSettings& user) {
  Registry registry = manager.read_registry != nullptr ? manager.read_registry(user) : Registry();
  // Settings often spell the public registry out, and its files are on a second host.
  if (registry.mirror.empty() || std::ranges::count(manager.public_hosts, registry.hosts[0]) > 0) {
    for (const std::string_view host : manager.public_hosts) AddHost(host, registry.hosts);
  }
  return registry;
}

}  // namespace patchvet
