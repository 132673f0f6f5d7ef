// Which package manager a project uses, and in which version.
#pragma once

#include <string>
#include <string_view>

#include "setup/package_manager.h"

namespace patchvet::node {

enum class Manager { kNpm, kPnpm, kYarn1, kBerry, kBun };

struct ManagerChoice {
  Manager manager = Manager::kNpm;
  std::string version;  // A version or a range, as npm reads them. Empty for any.
  bool locked = false;  // The project has this manager's lock file.

  std::string_view Program() const;
  // The first number of `version`, or 0.
  unsigned Major() const;
};

// The root of the workspace that the project is a package of, or else the project's folder.
std::string WorkspaceRoot(const ProjectFolder& project);

ManagerChoice ChooseManager(const ProjectFolder& root);

}  // namespace patchvet::node
