// What package managers need in one run. They find their downloads in the set-up's layer, or else
// in the user's own caches. The user's settings and credentials stay out of sight.
#pragma once

#include <string>
#include <vector>

#include "toolchain/toolchain.h"

namespace patchvet {

struct PackageSettings {
  const Toolchain& toolchain;
  bool has_project = true;  // False for an empty workspace, where no manager has work.
  bool filling = false;     // The command is the set-up itself.
  bool online = false;      // Some host can be reached.

  // The managers fill in the rest. The first four are for HostView.
  std::vector<std::string> read_only;
  std::vector<std::string> throw_away;
  std::vector<std::string> proxy_env;
  std::vector<std::string> certificate_variables;
  std::vector<std::string> env;
  ChangeSet files;  // To write for each run, by absolute path.
  std::vector<std::string> watched;

  // The folder `name` of kSetupFolder. Empty unless the set-up fills it, or has.
  std::string Kept(std::string_view name) const;
  // Images are mostly built as root, whose home is not the sandbox's. Empty if it is not there.
  std::string InImagesHome(std::string_view name) const;
  // Whether a folder of the host's is there, and of use to the run.
  bool CanShow(const std::string& folder) const;

  void Set(std::string_view name, std::string_view value);
  // `path` is absolute, or starts in the sandbox's home.
  void Write(const std::string& path, std::string content, FileMode mode = FileMode::kRegular);

  // Changes when a package is added to one of the `watched` caches, or removed. It walks them.
  std::string Fingerprint() const;
};

PackageSettings ConfigurePackageManagers(PackageSettings run);

}  // namespace patchvet
