#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "setup/package_manager.h"

namespace patchvet {

// What a project's managers can build again from its source. Paths start at the tree's root.
class Rebuilds {
 public:
  Rebuilds() = default;
  Rebuilds(const ProjectFolder& project, const ManagerList& managers);

  const std::string& folder() const { return folder_; }

  // One line of shell, with each manager's command or only those that the base needs.
  std::string Command(bool for_base) const;

  bool AreMadeFrom(std::string_view path) const { return Lists(path, /*by_setup=*/false); }
  bool SetupBuildsFrom(std::string_view path) const { return Lists(path, /*by_setup=*/true); }

 private:
  struct Step {
    Rebuild rebuild;
    bool compiles = false;
  };

  bool Lists(std::string_view path, bool by_setup) const;

  std::string folder_;
  std::vector<Step> steps_;
};

// Whether a build turns the file into machine code.
bool IsCompiledSource(std::string_view path);

// `glob` starts in `folder`, and may leave it by "../".
bool MatchesFrom(const std::string& folder, std::string_view glob, std::string_view path);

}  // namespace patchvet
