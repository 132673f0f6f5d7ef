// Requirements files, pyproject.toml, Pipfile, setup.cfg and setup.py.
#pragma once

#include <optional>
#include <string_view>

#include "gates/dependencies/manifest.h"

namespace patchvet {

bool IsPythonManifest(std::string_view path);
std::optional<Manifest> ReadPythonManifest(std::string_view path, std::string_view text);

}  // namespace patchvet
