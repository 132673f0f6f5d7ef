// Where each package manager downloads from: its public registry, or the mirror that the user's
// own settings name. A repository's settings are never read here, since it can only ask.
#pragma once

#include <string>
#include <vector>

namespace patchvet {

enum class PackageKind { kPython, kNpm, kGo, kCargo, kMaven };

inline constexpr PackageKind kPackageKinds[] = {PackageKind::kPython, PackageKind::kNpm,
                                                PackageKind::kGo, PackageKind::kCargo,
                                                PackageKind::kMaven};

// No part of it holds a URL's user name, password or query.
struct Registry {
  std::vector<std::string> hosts;  // "HOST:PORT".
  std::vector<std::string> env;    // Points the tool at the mirror.
  std::string mirror;              // Its URL, for the tools that take it from a file.
};

// `callers_env`, as "NAME=value", wins over the host's variables.
Registry FindRegistry(PackageKind kind, const std::vector<std::string>& callers_env = {});

// The user's own caches of downloads. They need not exist.
std::string UsersGoModules();
std::string UsersCargoHome();
std::string UsersMavenRepository();

}  // namespace patchvet
