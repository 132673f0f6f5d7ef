#include "setup/package_manager.h"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

std::vector<const PackageManager*> ManagersOf(const ProjectFolder& project) {
  std::vector<const PackageManager*> found;
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.managers == nullptr) continue;
    for (const PackageManager& manager : ecosystem.managers()) {
      if (manager.detect != nullptr ? manager.detect(project) : project.Has(manager.manifest)) {
        found.push_back(&manager);
        break;
      }
    }
  }
  for (const PackageManager* manager : PackageManagers()) {
    const std::string_view ending = manager->fallback_ending;
    if (found.empty() && !ending.empty() && project.HasFileEndingIn(ending)) found = {manager};
  }
  return found;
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

std::string DefaultSetupCommand(const ProjectFolder& project, Toolchain& toolchain) {
  const std::vector<const PackageManager*> managers = ManagersOf(project);
  std::vector<std::string> lines;
  for (const PackageManager* manager : managers) {
    const std::string line = manager->make_command != nullptr
                                 ? manager->make_command(project, toolchain)
                                 : std::string(manager->command);
    const bool needs_braces = managers.size() > 1 && Contains(line, " || ");
    lines.push_back(needs_braces ? fmt::format("{{ {}; }}", line) : line);
    toolchain.Add(manager->programs.front());
  }
  return Join(lines, " && ");
}

std::vector<std::string> DefaultSetupHosts(const ProjectFolder& project, const UserSettings& user) {
  std::vector<std::string> hosts;
  for (const PackageManager* manager : ManagersOf(project)) {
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
