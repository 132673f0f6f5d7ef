#pragma once

#include "job/job.h"
#include "patchvet/call.h"
#include "patchvet/generator.h"
#include "patchvet/v1/solution.pb.h"

namespace patchvet {

// As Engine::Solve.
absl::StatusOr<v1::Solution> SolveTask(Resources& resources, const v1::Request& request,
                                       Generator* generator, const Call& call);

// The same for a request that has been opened.
absl::StatusOr<v1::Solution> SolveJob(const Job& job, Generator* generator, const Call& call);

}  // namespace patchvet
