// What the ecosystems need of every sandbox, from their optional files
// ecosystems/NAME/sandbox.toml. It is data and no part of `Ecosystem`, so that the sandbox can be
// linked by itself.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

struct EcosystemNeeds {
  // What programs read in the host's /etc. It must hold no secret.
  std::vector<std::string> etc_folders;  // One directly in /etc may be a glob.
  std::vector<std::string> etc_files;
  // For kSandboxLibraryFolder. The file lists their paths from its own folder.
  std::map<std::string, std::string_view> library_files;
  // A later value of these is added to the earlier one, after a space.
  std::vector<std::string> joined_variables;

  // The rest is for the process level. protocol::LauncherPlan describes the lists of globs.
  std::vector<std::string> process_level_env;
  std::vector<std::string> files_with_paths;
  std::vector<std::string> cache_entries;
  std::vector<std::string> package_groups;
};

const EcosystemNeeds& AllEcosystemNeeds();

}  // namespace patchvet
