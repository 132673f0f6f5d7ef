#pragma once

#include "edit/edit.h"
#include "job/job.h"

namespace patchvet {

// For a job that is to judge the uncommitted work. If that reaches into a submodule, the base gets
// the submodules' files, so that the patch can hold changes to them.
absl::Status PrepareForUncommittedWork(Job& job);

absl::StatusOr<ReadEdit> ReadUncommittedWork(const Job& job, const EditTarget& target);

}  // namespace patchvet
