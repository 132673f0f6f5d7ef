// The hints of a plan by which remedies change the default set-up.
#pragma once

#include <string_view>

namespace patchvet::python {

inline constexpr std::string_view kInstaller = "patchvet_install.py";

inline constexpr std::string_view kAlsoInstall = "python:install ";  // A requirement follows.
inline constexpr std::string_view kLenient = "python:lenient";
inline constexpr std::string_view kNewestVersions = "python:newest";
inline constexpr std::string_view kWithoutConda = "python:without-conda";

}  // namespace patchvet::python
