// Where Go, Cargo and Maven find what they have downloaded: in the set-up's layer, or else in the
// user's own caches. The tools' settings and credentials stay out of sight.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "toolchain/registries.h"

namespace patchvet {

struct CacheChoice {
  std::set<PackageKind> kinds;  // The package managers that the command may start.
  std::set<PackageKind> kept;   // Those whose cache is below `kept_folder`.
  std::string kept_folder;
  bool users_caches = true;  // The others may use the user's.
  bool online = false;       // Some host can be reached.
};

struct PackageCaches {
  std::vector<std::string> read_only;
  std::vector<std::string> throw_away;
  std::vector<std::string> env;
  ChangeSet home_files;  // To write into the sandbox's home.
  std::vector<std::string> watched;

  // Changes when a package is added to one of the user's caches, or removed. It walks them.
  std::string Fingerprint() const;
};

PackageCaches FindPackageCaches(const CacheChoice& choice);

// The name of a package manager's folder below CacheChoice::kept_folder.
std::string_view KeptFolderOf(PackageKind kind);

}  // namespace patchvet
