// The command that installs a project's dependencies, as its ecosystems usually do it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "toolchain/registries.h"
#include "toolchain/toolchain.h"

namespace patchvet {

// The ecosystems of the project in the folder `project`.
std::vector<PackageKind> UsualPackageKinds(const FileTree& tree, const std::string& project);

// One line of shell for all of them, to run in that folder. Adds their tools to `toolchain`.
std::string UsualSetupCommand(const FileTree& tree, const std::string& project,
                              Toolchain& toolchain);

// The part for Python.
std::string UsualPythonSetup(const FileTree& tree, const std::string& project,
                             Toolchain& toolchain);
bool HasPythonManifest(const FileTree& tree, const std::string& project);

// The nearest folder, from `folder` up, that holds `name`.
std::optional<std::string> FolderHolding(const FileTree& tree, std::string_view folder,
                                         std::string_view name);

// One word of shell, with quotes only where it needs them.
std::string ShellWord(std::string_view word);

}  // namespace patchvet
