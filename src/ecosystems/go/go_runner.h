// The parts of the runner for `go test`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/go/go_builds.h"
#include "runners/kept_builds.h"
#include "runners/shim.h"

namespace patchvet::go {

// Which changes to a Go project are the judge's, and not the source's.
FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base);
// A go.mod or go.work with the base's directives that say what is tested, and with which code.
std::optional<File> WithBaseParts(const FileChange& change);

// Go's build cache, which the tests and the linters share. `tool` is the path of the go command.
KeptBuilds BuildCache(const TestEnvironment& environment, const ChangeSet& changes,
                      const std::string& tool);

// Tells package.sh what the request means for each package. Returns the name of the canary test,
// which is empty if there is none.
std::string PlanRun(ShimmedRun& run, const std::vector<GoBuild>& more);

// Starts `run`, and reads the events of `go test -json` as go.sh passes them on.
absl::StatusOr<SuiteRun> CollectResults(ShimmedRun& run, std::string_view canary,
                                        const std::vector<GoBuild>& more);

}  // namespace patchvet::go
