// The parts of the runner for Gradle.
#pragma once

#include <string_view>

#include "runners/test_runner.h"

namespace patchvet::jvm {

RunnerKind GradleKind();

// Which of a Gradle build's files belong to its judge.
FileRole RoleInGradle(const FileChange& change, std::string_view project, const FileTree& base);

}  // namespace patchvet::jvm
