// The whole loop, for a task that has no prediction.
#pragma once

#include "eval/function_grader.h"
#include "patchvet/generator.h"

namespace patchvet::eval {

// Solves the task without its hidden tests, and grades the chosen attempt with them. A null
// `generator` is the one that the request names. `functions` is needed only for a function.
absl::StatusOr<Grade> SolveAndGrade(const Grading& task, Generator* generator,
                                    const FunctionGrader* functions);

}  // namespace patchvet::eval
