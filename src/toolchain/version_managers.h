#pragma once

#include <optional>
#include <string>

#include "toolchain/sandbox_files.h"

namespace patchvet {

// What a shim of pyenv, rbenv or their like would run for a project. Empty for the system's
// version, or if there is none.
std::optional<std::string> ResolveShim(const SandboxFiles& files, const std::string& shim,
                                       const std::string& project);

}  // namespace patchvet
