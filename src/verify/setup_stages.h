// The set-up's part in a verdict.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "job/job.h"

namespace patchvet {

using StageCallback = std::function<void(std::string_view stage)>;

// Before the gates. Where there is a set-up, it is a stage of `verdict`.
absl::Status SetUpBase(const Job& job, const StageCallback& announce, v1::Verdict& verdict);

// For Trial::patched_bench: where to run `changes` to `tree` with the dependencies that they ask
// for. Empty if those are the base's, or if the settings give patches no layer, which is then a
// finding. A set-up that the patch breaks is a finding of the severity ERROR.
absl::StatusOr<std::optional<TestEnvironment>> SetUpPatch(const Job& job, const Snapshot& tree,
                                                          const ChangeSet& changes,
                                                          const StageCallback& announce,
                                                          v1::Verdict& verdict);

}  // namespace patchvet
