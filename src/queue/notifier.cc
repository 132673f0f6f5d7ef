#include "queue/notifier.h"

#include <algorithm>

namespace patchvet {

constexpr std::chrono::milliseconds kBetweenLooks(200);

void Notifier::Notify(Lane lane) {
  {
    const std::scoped_lock lock(mutex_);
    next_look_[static_cast<size_t>(lane)] = {};
  }
  notified_.notify_all();
}

bool Notifier::ShouldPoll(Lane lane) {
  const std::scoped_lock lock(mutex_);
  Clock::time_point& next_look = next_look_[static_cast<size_t>(lane)];
  const Clock::time_point now = Clock::now();
  if (now < next_look) return false;
  next_look = now + kBetweenLooks;
  return true;
}

void Notifier::Wait(const std::vector<Lane>& lanes, const std::stop_token& stop) {
  const auto earliest = [&] {
    Clock::time_point time = Clock::now() + kBetweenLooks;
    for (const Lane lane : lanes) time = std::min(time, next_look_[static_cast<size_t>(lane)]);
    return time;
  };
  std::unique_lock lock(mutex_);
  notified_.wait_until(lock, stop, earliest(), [&] { return earliest() <= Clock::now(); });
}

}  // namespace patchvet
