// The closed loop. docs/solve.md describes it.
#pragma once

#include <stop_token>

#include "patchvet/generator.h"
#include "patchvet/v1/solution.pb.h"
#include "solve/plan.h"
#include "solve/referee.h"

namespace patchvet::solve {

// `time_is_up` ends the asking and judging of attempts, and the best so far is returned. The
// errors are InvalidArgument, and Cancelled from the final hearing.
absl::StatusOr<v1::Solution> Solve(const Plan& plan, const Referee& referee, Generator& generator,
                                   const OnProgress& on_progress,
                                   const std::stop_token& time_is_up);

}  // namespace patchvet::solve
