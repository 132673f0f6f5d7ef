#pragma once

#include <chrono>
#include <stop_token>

#include "base/wait.h"

namespace patchvet::service {

using Clock = std::chrono::steady_clock;

inline void WaitFor(const std::stop_token& stop) {
  while (SleepFor(std::chrono::hours(1), stop)) continue;
}

inline double Seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// In seconds since 1970.
inline double UnixTime() { return Seconds(std::chrono::system_clock::now().time_since_epoch()); }

}  // namespace patchvet::service
