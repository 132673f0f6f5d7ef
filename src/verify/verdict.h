// From what the stages found to the verdict.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "verify/intent.h"
#include "verify/review_policy.h"

namespace patchvet {

// What one stage returns, or several that have been combined.
struct StageResult {
  // A stage starts with this empty, and fills in only its own fields. Paths start at the tree's
  // root.
  v1::Verdict found;
  absl::Status status;  // What kept it from finishing.
};

StageResult ResultWith(const std::vector<v1::Finding>& findings, absl::Status status = {});

bool HasErrors(const v1::Verdict& verdict);

// The stages' results in order, held to the intent, with the review policy applied.
StageResult Combine(const std::vector<StageResult>& stages, const ReviewPolicy& policy,
                    const std::optional<IntentInput>& intent = std::nullopt);

// Decides the outcome, writes the feedback, and makes paths start at `project`. A status that is
// the caller's own mistake or wish is passed on, and any other makes the verdict INCONCLUSIVE. If
// there is a `showable`, the feedback tells only of its findings and tests.
absl::StatusOr<v1::Verdict> MakeVerdict(StageResult result, std::string_view project,
                                        std::optional<v1::Verdict> showable = std::nullopt);

}  // namespace patchvet
