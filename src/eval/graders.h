// How each kind of task is graded. An error means that it could not be.
#pragma once

#include <string>

#include "eval/function_grader.h"
#include "patchvet/generator.h"

namespace patchvet::eval {

// `text` is a patch, or a function's whole program.
absl::StatusOr<Grade> GradePrediction(const Grading& task, const std::optional<std::string>& text);

// By SWE-bench's rule, with Patchvet's verdict beside it.
absl::StatusOr<Grade> GradeInstance(const Grading& given, const std::string& patch);

// The request under which a generator works on an instance. It has nothing of the hidden tests, but
// runs only those of their files that the base has already.
absl::StatusOr<v1::Request> OpenRequestOf(const Grading& given);

// For a task of Patchvet's own: its request, with the interpreter in the test command.
absl::StatusOr<v1::Request> RequestOf(const Grading& task);

// Such a task passes if `run` is ACCEPTED, and none of its given tests still fails.
Grade GradeOwnTask(const v1::Request& request, v1::Run run);

// Solves the task without its hidden tests, and grades the chosen attempt with them. A null
// `generator` is the one that the request names. `functions` is needed only for a function.
absl::StatusOr<Grade> SolveAndGrade(const Grading& task, Generator* generator,
                                    const FunctionGrader* functions);

}  // namespace patchvet::eval
