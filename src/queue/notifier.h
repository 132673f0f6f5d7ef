#pragma once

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
  void Notify(Lane lane);

  // Whether the lane is worth a look. If so it is not again until it is notified, or until a while
  // has passed: nothing notifies when a lease or a delay runs out.
  bool ShouldPoll(Lane lane);

  // Until one of `lanes` is worth a look, or `stop`.
  void Wait(const std::vector<Lane>& lanes, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::condition_variable_any notified_;
  std::array<Clock::time_point, kLanes.size()> next_look_{};
};

}  // namespace patchvet
