#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <vector>

#include "queue/message.h"

namespace patchvet {

// Tells a process's waiting threads when a lane is worth a look, so that however many they are,
// the broker is asked about as often as if they were one.
class Notifier {
 public:
  void Notify(Lane lane) {
    {
      const std::scoped_lock lock(mutex_);
      next_look_[static_cast<size_t>(lane)] = {};
    }
    notified_.notify_all();
  }

  // Whether the lane is worth a look. If so it is not again until it is notified, or until a while
  // has passed: nothing notifies when a lease or a delay runs out.
  bool ShouldPoll(Lane lane) {
    const std::scoped_lock lock(mutex_);
    Clock::time_point& next_look = next_look_[static_cast<size_t>(lane)];
    const Clock::time_point now = Clock::now();
    if (now < next_look) return false;
    next_look = now + kBetweenLooks;
    return true;
  }

  // Until one of `lanes` is worth a look, or `stop`.
  void Wait(const std::vector<Lane>& lanes, const std::stop_token& stop) {
    const auto earliest = [&] {
      Clock::time_point time = Clock::now() + kBetweenLooks;
      for (const Lane lane : lanes) time = std::min(time, next_look_[static_cast<size_t>(lane)]);
      return time;
    };
    std::unique_lock lock(mutex_);
    notified_.wait_until(lock, stop, earliest(), [&] { return earliest() <= Clock::now(); });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenLooks{200};

  std::mutex mutex_;
  std::condition_variable_any notified_;
  std::array<Clock::time_point, kLanes.size()> next_look_{};
};

}  // namespace patchvet
