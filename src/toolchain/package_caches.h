// Where Go, Cargo and Maven find what they have downloaded: in the set-up's layer, or else in the
// user's own caches. The tools' settings and credentials stay out of sight.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "toolchain/registries.h"
#include "toolchain/sandbox_files.h"

namespace patchvet {

struct CacheChoice {
  std::set<PackageKind> kinds;  // The package managers that the command may start.
  const SandboxFiles& files;
  std::string setup_folder;  // kSetupFolder, made absolute.
  bool filling = false;      // The command is the set-up itself.
  bool online = false;       // Some host can be reached.
};

struct PackageCaches {
  std::vector<std::string> read_only;
  std::vector<std::string> throw_away;
  std::vector<std::string> env;
  ChangeSet files;  // Settings to write for each run, by absolute path.
  std::vector<std::string> watched;

  // Changes when a package is added to one of the user's caches, or removed. It walks them.
  std::string Fingerprint() const;
};

PackageCaches FindPackageCaches(const CacheChoice& choice);

}  // namespace patchvet
