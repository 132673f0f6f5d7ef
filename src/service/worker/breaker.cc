#include "service/worker/breaker.h"

#include <algorithm>

#include "dispatch/retry_after.h"

namespace patchvet::service {
namespace {

constexpr int kFaultsToOpen = 3;
constexpr Clock::duration kFirstPause = std::chrono::seconds(10);
constexpr Clock::duration kLongestPause = std::chrono::minutes(5);
constexpr std::chrono::seconds kLongestRetryAfter = std::chrono::hours(1);

}  // namespace

absl::Status Breakers::CheckLocked(const std::string& name, Clock::time_point now) const {
  const auto found = states_.find(name);
  if (found == states_.end() || now >= found->second.open_until) return absl::OkStatus();
  Clock::duration wait = found->second.open_until - now;
  if (found->second.probing) wait = std::min(wait, kFirstPause);
  return dispatch::WithRetryAfter(Unavailable("the {} keeps failing, so it is left alone", name),
                                  std::chrono::ceil<std::chrono::seconds>(wait));
}

absl::Status Breakers::Check(const std::string& name, Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  return CheckLocked(name, now);
}

absl::Status Breakers::Admit(const std::string& name, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckLocked(name, now));
  if (const auto found = states_.find(name);
      found != states_.end() && found->second.pause > Clock::duration()) {
    found->second.probing = true;
    found->second.open_until = now + found->second.pause;
  }
  return absl::OkStatus();
}

void Breakers::Record(const std::string& name, const absl::Status& outcome, Clock::time_point now) {
  if (absl::IsCancelled(outcome)) return;
  const std::lock_guard lock(mutex_);
  if (!absl::IsUnavailable(outcome)) {
    if (states_.contains(name)) states_[name] = {};
    return;
  }
  State& state = states_[name];
  // Calls that were under way when it opened do not lengthen the pause.
  if (++state.faults == kFaultsToOpen || std::exchange(state.probing, false)) {
    state.pause = std::clamp(2 * state.pause, kFirstPause, kLongestPause);
    state.open_until = std::max(state.open_until, now + state.pause);
  }
  if (const auto asked = dispatch::RetryAfter(outcome))
    state.open_until = std::max(state.open_until, now + std::min(*asked, kLongestRetryAfter));
}

std::map<std::string, Clock::duration> Breakers::States(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Clock::duration> states;
  for (const auto& [name, state] : states_) states[name] = std::max(state.open_until, now) - now;
  return states;
}

}  // namespace patchvet::service
