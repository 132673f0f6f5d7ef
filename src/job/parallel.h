#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/background.h"
#include "job/calls.h"

namespace patchvet {

// Calls `work` with each number below `count`, on the caller's thread and up to `threads` in all.
// The first error is returned, and requests `stop` so that the work under way can end.
inline absl::Status ForEachInParallel(size_t count, size_t threads, std::stop_source& stop,
                                      const std::function<absl::Status(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  absl::Status first_error;
  const auto take_turns = [&] {
    for (size_t i = 0; (i = next++) < count;) {
      const absl::Status status = Guarded([&] { return work(i); });
      if (status.ok()) continue;
      const std::lock_guard lock(mutex);
      first_error.Update(status);
      stop.request_stop();
      return;
    }
  };
  std::vector<std::jthread> others;
  for (size_t i = 1; i < std::min(threads, count); ++i)
    others.push_back(StartQuietThread(take_turns));
  take_turns();
  others.clear();
  return first_error;
}

}  // namespace patchvet
