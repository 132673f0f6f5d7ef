// The parts of the runner for Maven.
#pragma once

#include <optional>
#include <string_view>

#include "runners/test_runner.h"

namespace patchvet::jvm {

RunnerKind MavenKind();

// Which of a Maven project's files belong to its judge.
FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base);
// The patched POM, with all that decides how tests run as the base has it.
std::optional<File> WithBaseParts(const FileChange& change);

// Whether the change alters how a test framework works, whichever tool runs it.
bool ChangesFramework(const FileChange& change, const FileTree& base);

}  // namespace patchvet::jvm
