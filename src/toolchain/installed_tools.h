// The versions of a tool that the host has, found by files alone.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "toolchain/toolchain_kind.h"

namespace patchvet {

// The paths that match, sorted. `start` is taken as it is.
std::vector<std::string> PathsMatching(const std::string& start, std::string_view glob);

// The tool whose program is at `path`, with its version if that can be told.
ChosenTool ToolAt(const Tool& tool, const std::string& path);

// Those on the PATH, and those of version managers. None is within the checkout at `root`.
std::vector<ChosenTool> InstalledVersions(const Tool& tool, const std::string& root);

// The folders of the user's PATH, but for those within the checkout at `root`.
std::vector<std::string> UsersProgramFolders(const std::string& root);

// Those that serve all ecosystems.
std::span<const Installer> SharedInstallers();

}  // namespace patchvet
