#pragma once

#include <functional>

#include "job/job.h"

namespace patchvet {

// `judge(job)`, and again if the cache was damaged meanwhile, since its runs may have lacked files.
absl::StatusOr<v1::Verdict> JudgeOnWholeCache(
    const Job& job, const std::function<absl::StatusOr<v1::Verdict>(const Job&)>& judge);

}  // namespace patchvet
