// Which of a Maven project's files belong to its judge.
#pragma once

#include <optional>
#include <string_view>

#include "runners/test_runner.h"

namespace patchvet {

FileRole MavenRoleOf(const FileChange& change, std::string_view project, const FileTree& base);

// The patched POM, with all that decides how tests run as the base has it.
std::optional<File> PomWithBaseParts(const FileChange& change);

bool ListsModule(std::string_view pom, std::string_view folder);

}  // namespace patchvet
