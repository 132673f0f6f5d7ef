// The examples in a task's text, run on both sides.
//
// A language's program for examples gets the changed files as arguments and the task on its
// standard input. For each statement that it finds, it prints a line of JSON: the `code`, the
// result that the task has `shown` for it, and the `result` that it gave. If it raised, `error` is
// the type, `result` is the message, and `incomplete` says that the example may only lack a name, a
// package or a file.
#pragma once

#include "judge/record.h"
#include "judge/suite.h"

namespace patchvet {

absl::Status CheckTaskExamples(Suite& suite, const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
