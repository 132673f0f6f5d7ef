// Which changes to a Go project are the judge's, and not the source's.
#pragma once

#include <optional>
#include <string_view>

#include "runners/test_runner.h"

namespace patchvet::go {

FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base);

// A go.mod or go.work with the base's directives that say what is tested, and with which code.
std::optional<File> WithBaseParts(const FileChange& change);

}  // namespace patchvet::go
