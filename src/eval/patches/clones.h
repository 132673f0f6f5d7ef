// Where the user has no checkout of a data set's repository.
#pragma once

#include <string>

#include "eval/grade.h"

namespace patchvet::eval {

// A bare clone from GitHub that has the task's base. It is made once, and kept beside the runs.
absl::StatusOr<std::string> CloneFor(const Grading& task);

}  // namespace patchvet::eval
