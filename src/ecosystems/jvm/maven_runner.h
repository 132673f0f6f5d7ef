// The parts of the runner for Maven.
#pragma once

#include <optional>
#include <string_view>

#include "ecosystems/jvm/java_sources.h"
#include "runners/tool_run.h"

namespace patchvet::jvm {

// Which of a Maven project's files belong to its judge.
FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base);
// The patched POM, with all that decides how tests run as the base has it.
std::optional<File> WithBaseParts(const FileChange& change);

bool ListsModule(std::string_view pom, std::string_view folder);

// Starts `run`, and reads what the Java agent reports, or else Surefire's XML files. `planted` is
// the canary test's class.
absl::StatusOr<SuiteRun> CollectResults(ToolRun& run, JavaSources& sources,
                                        std::string_view canary);

}  // namespace patchvet::jvm
