#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "gates/linters/linter.h"

namespace patchvet {

// Runs `linter` on the patch and, if that finds anything, on the base. Appends what is new.
absl::Status CompareWithBase(const Linter& linter, const std::string& program, const LintJob& job,
                             std::vector<v1::Finding>& findings);

}  // namespace patchvet
