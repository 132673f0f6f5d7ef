#include "judge/hang_watch.h"

#include "base/background.h"

namespace patchvet {

HangWatch::HangWatch(Seconds patience, Probe probe)
    : patience_(patience),
      probe_(std::move(probe)),
      thread_(StartQuietThread([this] { Watch(); })) {}

HangWatch::~HangWatch() {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
  stop_probe_.request_stop();
  ended_.notify_all();
}

void HangWatch::TestStarted(std::string_view test) {
  const std::lock_guard lock(mutex_);
  if (overdue_.stop_requested()) return;
  test_ = test;
  since_ = Clock::now();
  stop_probe_.request_stop();
}

std::string HangWatch::test() const {
  const std::lock_guard lock(mutex_);
  return test_;
}

void HangWatch::Watch() {
  constexpr int kMostProbes = 3;  // A suite may have many tests that are merely slow.
  constexpr std::chrono::milliseconds kStep(250);
  std::unique_lock lock(mutex_);
  Clock::time_point probed;
  std::optional<Seconds> allowed;
  for (int probes = 0; !ended_.wait_for(lock, kStep, [this] { return is_ending_; });) {
    const Seconds running = Clock::now() - since_;
    if (test_.empty() || running < patience_) continue;
    if (probed == since_) {
      if (allowed && running > *allowed) overdue_.request_stop();
    } else if (++probes <= kMostProbes) {
      probed = since_;
      stop_probe_ = std::stop_source();
      const std::stop_token stop = stop_probe_.get_token();
      const std::string test = test_;
      lock.unlock();
      allowed = probe_(test, stop);
      lock.lock();
    }
  }
}

}  // namespace patchvet
