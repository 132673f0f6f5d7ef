// The parts of a Cargo.toml that say which tests there are, and how they are built.
#pragma once

#include <optional>

#include "runners/test_runner.h"

namespace patchvet::cargo {

FileRole RoleOfManifest(const FileChange& change, const FileTree& base);

// Empty if those parts cannot be told from the rest of the text.
std::optional<File> ManifestWithBaseParts(const FileChange& change, const FileTree& base);

}  // namespace patchvet::cargo
