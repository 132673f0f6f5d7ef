// The set-up's part in a verdict.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "job/job.h"
#include "verify/verdict.h"

namespace patchvet {

using StageCallback = std::function<void(std::string_view stage)>;

// Before the gates. Where there is a set-up, it is a stage of `verdict`.
absl::Status SetUpBase(const Job& job, const StageCallback& announce, v1::Verdict& verdict);

// For Trial::patched_environment: where to run `changes` to `tree` with the dependencies that they
// ask for. Empty if those are the base's, or if the settings give patches no layer, which is then a
// finding. It also builds again what the set-up built from files that they change. A set-up or a
// build that the patch breaks is a finding of the severity ERROR.
absl::StatusOr<std::optional<TestEnvironment>> SetUpPatch(const Job& job, const Snapshot& tree,
                                                          const ChangeSet& changes,
                                                          const StageCallback& announce,
                                                          v1::Verdict& verdict);

// After a suite's tests: adds what the set-up lacked to the cause of their trouble.
void ExplainBySetup(const Job& job, StageResult& tested);

// Unavailable if the gates' only errors are of syntax, in a language whose installed version is
// older than the project allows.
absl::Status DoubtSyntaxErrors(const Job& job, const std::vector<v1::Finding>& findings);

// After the review policy: errors that may come of a dependency which the patch declares, and which
// was not installed, only ask for review.
void ExcuseUninstalled(const Job& job, const ChangeSet& changes, StageResult& result);

}  // namespace patchvet
