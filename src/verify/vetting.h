#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "job/job.h"
#include "verify/patch_reading.h"

namespace patchvet {

enum class Depth {
  kStatic,
  kTests,
  kTestsUngated,  // No gate runs, and neither the intent nor the strength of the tests is weighed.
};

// One patch's way to its verdict: the edit, the gates, and then the tests.
absl::StatusOr<v1::Verdict> Vet(const Job& job, const GivenTests& tests,
                                std::optional<std::string_view> patch, Depth depth,
                                const std::function<void(const v1::Progress&)>& on_progress);

// The same for changes to the job's base that were found by comparing trees.
absl::StatusOr<v1::Verdict> VetChanges(const Job& job, const GivenTests& tests, ChangeSet changes,
                                       Depth depth,
                                       const std::function<void(const v1::Progress&)>& on_progress);

}  // namespace patchvet
