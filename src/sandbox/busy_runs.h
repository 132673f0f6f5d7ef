#pragma once

#include <chrono>
#include <memory>

namespace patchvet {

// Counts a run as under way in this process, for as long as the result lives.
std::shared_ptr<void> MarkRunAsBusy();

// Lets chores yield to short runs that were started together, which the caller is waiting for.
// Returns when none is under way, and soon after `since` in any case.
void WaitForBusyRuns(std::chrono::steady_clock::time_point since);

}  // namespace patchvet
