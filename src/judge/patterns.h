// The tests that a caller names.
#pragma once

#include <string>
#include <vector>

#include "judge/judge.h"
#include "judge/results.h"

namespace patchvet {

struct NamedTests {
  Selection selection;
  std::vector<std::string> may_change;  // Patterns.
};

// A name may start from the project's folder, from the checkout's root, or from `/`.
absl::StatusOr<NamedTests> ReadNames(const Trial& trial);

// InvalidArgument, with the nearest id, for a name that fits no test on any side.
absl::Status CheckNamesExist(const Trial& trial, const NamedTests& named,
                             const std::vector<const Results*>& sides);

}  // namespace patchvet
