// The parts of the runner for `cargo test`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ecosystems/rust/cargo_builds.h"
#include "runners/kept_builds.h"
#include "runners/shim.h"

namespace patchvet::rust {

// In the messages of failed builds.
inline constexpr std::string_view kDeniedLint = "the denied lint";
inline constexpr std::string_view kBrokenCrate = "does not compile here";

// Which changes to a Rust project are the judge's, and not the source's.
FileRole RoleOf(const FileChange& change, const FileTree& base);
std::optional<File> WithBaseParts(const FileChange& change, const FileTree& base);

// For a cargo command that is not the tests', with a target folder of its own.
KeptBuilds BuildsOfLinter(const TestEnvironment& environment, const ChangeSet& changes,
                          const std::string& tool);

// Tells the scripts what the request means. Returns the name of the canary test, which is empty if
// there is none.
std::string PlanRun(ShimmedRun& run, const CargoBuilds& builds);

// Starts `run`, and reads cargo's messages and its targets' reports as cargo.sh passes them on.
absl::StatusOr<SuiteRun> CollectResults(ShimmedRun& run, std::string_view canary);

}  // namespace patchvet::rust
