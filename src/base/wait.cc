#include "base/wait.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

namespace patchvet {

bool SleepFor(std::chrono::nanoseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

bool PollUntil(absl::FunctionRef<bool()> done, std::chrono::nanoseconds interval,
               std::chrono::nanoseconds timeout, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    if (std::chrono::steady_clock::now() - start >= timeout || !SleepFor(interval, stop)) {
      return false;
    }
  }
  return true;
}

std::chrono::milliseconds Backoff::After(int failures) const {
  const auto pause = std::min(longest, first * (1 << std::clamp(failures - 1, 0, 20)));
  if (!jitter) return pause;
  std::random_device random;
  return std::chrono::milliseconds(
      std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

}  // namespace patchvet
