// Python installations, recognised by their files alone: detection runs nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "toolchain/sandbox_files.h"

namespace patchvet {

struct Python {
  std::string executable;  // Not resolved: a virtualenv is known by the path that it is run by.
  bool is_virtualenv = false;
  // These two are where the host keeps them, which may be in an image or a layer.
  std::string standard_library;
  std::vector<std::string> package_folders;
  std::vector<std::string> host_paths;  // What must be visible for it to run.
  std::vector<std::string> env;

  bool HasPackage(std::string_view name) const;
};

// A virtualenv or a conda environment.
bool IsPythonEnvironment(const SandboxFiles& files, const std::string& folder);

// Whether a program's name is that of an interpreter, like "python" or "python3.12".
bool IsPythonName(std::string_view name);

// Empty unless `executable` is a Python 3 interpreter or a virtualenv's link to one.
std::optional<Python> InspectPython(const SandboxFiles& files, const std::string& executable);

// What a pyenv shim would run for a project. Empty for the system's version, or if there is none.
std::optional<std::string> ResolvePyenvShim(const SandboxFiles& files, const std::string& shim,
                                            const std::string& project);

}  // namespace patchvet
