// Kinds of toolchain other than Python. A new kind is one row in installations.cc.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace patchvet {

struct Installation {
  std::vector<std::string> host_paths;  // Without the files that hold credentials.
  std::string program_folder;           // For the PATH, if it has one.
  std::vector<std::string> env;
  std::vector<std::string> needs;  // Other programs that it starts.
};

// The installation that a program belongs to, from its path with every link resolved.
std::optional<Installation> FindInstallation(const std::string& program);

}  // namespace patchvet
