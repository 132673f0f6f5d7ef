#pragma once

#include <optional>

#include "patchvet/sandbox.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// A failed result without an id. The message is cut to a sane length.
v1::TestResult FailedResult(v1::Failure::Value failure, std::string_view message);

// The failure of a test program that exited with `code` before it had reported all its tests.
v1::TestResult EarlyExit(int code);

// If a limit or a signal ended the run, that as a failed result without an id.
std::optional<v1::TestResult> ForcedEnding(const v1::RunResult& run, const Limits& limits);

// A failed result whose message is `what` and the end of the run's output.
v1::TestResult FailureWithOutput(v1::Failure::Value failure, std::string_view what,
                                 const v1::RunResult& run);

// Whether the shell or the sandbox could not start the program at all.
bool NeverStarted(const v1::RunResult& run);

}  // namespace patchvet
