// Python installations, and what installing a project leaves in its checkout.
#pragma once

#include <string>
#include <string_view>

#include "toolchain/toolchain_kind.h"

namespace patchvet::python {

// In kSetupFolder. It takes what pip installs outside any virtualenv of the project's own.
inline constexpr std::string_view kSetupVirtualenv = "python";

bool HasPackage(const Interpreter& python, std::string_view name);

}  // namespace patchvet::python
