#pragma once

#include <chrono>
#include <string_view>

#include "patchvet/sandbox.h"
#include "sandbox/instance.h"

namespace patchvet {

// Watches a launched sandbox until all its processes have ended: feeds it `input`, gathers its
// output, and kills it at a limit or on request.
absl::StatusOr<v1::RunResult> Monitor(Instance& instance, const Limits& limits,
                                      std::string_view input,
                                      std::chrono::steady_clock::time_point launched,
                                      const WaitOptions& options);

}  // namespace patchvet
