#pragma once

#include <chrono>
#include <stop_token>

#include "base/background_task.h"
#include "base/wait.h"

namespace patchvet {

// A token that is stopped after `time`, or with `parent`.
class TimeLimit {
 public:
  TimeLimit(const std::stop_token& parent, std::chrono::duration<double> time)
      : stop_(parent), timer_(parent, [this, time](const std::stop_token& ended) {
          if (SleepFor(std::chrono::ceil<std::chrono::nanoseconds>(time), ended))
            stop_.request_stop();
        }) {}

  std::stop_token token() const { return stop_.get_token(); }

 private:
  LinkedStop stop_;
  BackgroundTask<void> timer_;
};

}  // namespace patchvet
