// The closed loop. docs/guides/solve.md describes it.
#pragma once

#include "job/job.h"
#include "patchvet/call.h"
#include "patchvet/generator.h"
#include "patchvet/v1/solution.pb.h"

namespace patchvet::solve {

// Engine::Solve.
absl::StatusOr<v1::Solution> SolveRequest(Resources& resources, const v1::Request& request,
                                          Generator* generator, const Call& call);

// The same for a request that has been opened.
absl::StatusOr<v1::Solution> Solve(const Job& job, Generator* generator, const Call& call);

}  // namespace patchvet::solve
