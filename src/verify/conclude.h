#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

bool HasErrors(const v1::Verdict& verdict);

// Sets the outcome and the feedback from the findings, and makes paths start at `project`.
// `trouble` is what kept the work from finishing: unless it is the caller's own mistake or wish,
// which is passed on, the verdict is INCONCLUSIVE. If there is a `showable`, the feedback tells
// only of its findings and tests.
absl::StatusOr<v1::Verdict> Conclude(v1::Verdict verdict, std::string_view project,
                                     const absl::Status& trouble,
                                     std::optional<v1::Verdict> showable = std::nullopt);

}  // namespace patchvet
