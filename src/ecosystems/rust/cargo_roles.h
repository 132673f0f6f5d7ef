// Which changes to a Rust project are the judge's, and not the source's.
#pragma once

#include <optional>

#include "runners/test_runner.h"

namespace patchvet::cargo {

FileRole RoleOf(const FileChange& change, const FileTree& base);
std::optional<File> WithBaseParts(const FileChange& change, const FileTree& base);

}  // namespace patchvet::cargo
