// Work beside the caller's, and the means to cancel it.
#pragma once

#include <functional>
#include <future>
#include <stop_token>
#include <thread>

#include "base/background.h"

namespace patchvet {

// A source of cancellation that is also stopped when `parent` is.
class LinkedStop : public std::stop_source {
 public:
  explicit LinkedStop(const std::stop_token& parent) : link_(parent, [this] { request_stop(); }) {}

 private:
  std::stop_callback<std::function<void()>> link_;
};

// Work on a thread of its own. It is cancelled with `stop`, and with this object.
template <typename Result>
class BackgroundTask {
 public:
  BackgroundTask(const std::stop_token& stop, std::function<Result(std::stop_token)> work)
      : stop_(stop),
        task_(std::move(work)),
        result_(task_.get_future()),
        thread_(StartQuietThread([this] { task_(stop_.get_token()); })) {}
  ~BackgroundTask() { stop_.request_stop(); }

  // Throws what the work threw.
  Result Await() { return result_.get(); }

 private:
  LinkedStop stop_;
  std::packaged_task<Result(std::stop_token)> task_;
  std::future<Result> result_;
  std::jthread thread_;
};

}  // namespace patchvet
