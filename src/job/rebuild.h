// Building from the source, offline and on top of the set-up's layer, what that layer cannot hold
// for a patch.
#pragma once

#include <optional>
#include <string>

#include "job/job.h"

namespace patchvet {

struct Rebuilt {
  std::string layer;                 // Empty if the build failed, or none was needed.
  std::string failure;               // With the end of its output.
  bool base_builds = false;          // Where it failed: so the changes are at fault.
  std::optional<v1::RunResult> run;  // Unless the result was known.
};

// For `tree` with `changes` made, on the layer of `ground`. An error means that the sandbox broke.
absl::StatusOr<Rebuilt> RebuildFor(const Job& job, const Snapshot& tree, const BaseImage& ground,
                                   const ChangeSet& changes);

// Gives `environment` the base's build, and the means to replace it for a run's changes.
absl::Status AddRebuilds(const Job& job, const Snapshot& tree, const BaseImage& ground,
                         TestEnvironment& environment);

}  // namespace patchvet
