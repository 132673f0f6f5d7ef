#pragma once

#include <string_view>

namespace patchvet::solve {

// "bug-fix", "feature", "refactor", "tests" or "chore". The last three need no proof by a test, so
// only a task that opens by asking for one of them, and reports no fault, is taken for it.
std::string_view ClassifyTask(std::string_view task);

}  // namespace patchvet::solve
