// A worker takes jobs from both lanes and sends their results back. It keeps nothing but caches.
#pragma once

#include <functional>
#include <stop_token>

#include "queue/queue.h"
#include "service/settings.h"

namespace patchvet::service {

// After `drain` it takes no more jobs, and returns once those it holds are done. After `abort`
// too, or the drain time, they go back to the queue.
using WorkLoop = std::function<void(const std::stop_token& drain, const std::stop_token& abort)>;

absl::StatusOr<WorkLoop> PrepareWorker(const Settings& settings, Queue& queue);

}  // namespace patchvet::service
