// Sleeping, polling and trying again.
#pragma once

#include <chrono>
#include <stop_token>

#include <absl/functional/function_ref.h>

#include "base/status.h"

namespace patchvet {

// False if `stop` cut it short.
bool SleepFor(std::chrono::nanoseconds time, const std::stop_token& stop = {});

// Asks `done` at once, and then after each `interval`. False if `timeout` or `stop` came first.
bool PollUntil(absl::FunctionRef<bool()> done, std::chrono::nanoseconds interval,
               std::chrono::nanoseconds timeout, const std::stop_token& stop = {});

// Pauses that double with each failure.
struct Backoff {
  int tries = 3;
  std::chrono::milliseconds first{250};
  std::chrono::milliseconds longest{30'000};
  bool jitter = false;  // Up to half is left off, so that callers do not come back together.

  std::chrono::milliseconds After(int failures) const;
};

// Calls `attempt`, which returns a Status or a StatusOr, until it succeeds, fails in a way that
// `is_transient` denies, or has used its tries. Cancelled if `stop` cuts a pause short.
template <typename Attempt>
auto Retry(const Backoff& backoff, const std::stop_token& stop,
           absl::FunctionRef<bool(const absl::Status&)> is_transient, Attempt attempt)
    -> decltype(attempt()) {
  for (int tries = 1;; ++tries) {
    auto result = attempt();
    if (result.ok() || tries >= backoff.tries) return result;
    if constexpr (requires { result.status(); }) {
      if (!is_transient(result.status())) return result;
    } else {
      if (!is_transient(result)) return result;
    }
    if (!SleepFor(backoff.After(tries), stop)) return Cancelled();
  }
}

}  // namespace patchvet
