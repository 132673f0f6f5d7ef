#pragma once

#include <functional>
#include <future>
#include <stop_token>
#include <thread>

#include "base/background.h"
#include "runners/test_runner.h"

namespace patchvet {

// A run of tests on a thread of its own. It is cancelled with `stop`, and with this object.
class BackgroundRun {
 public:
  using Work = absl::StatusOr<SuiteRun>(std::stop_token);

  BackgroundRun(const std::stop_token& stop, std::function<Work> work)
      : pass_on_(stop, [this] { stop_.request_stop(); }),
        task_(std::move(work)),
        result_(task_.get_future()),
        thread_(StartQuietThread([this] { task_(stop_.get_token()); })) {}
  ~BackgroundRun() { stop_.request_stop(); }

  absl::StatusOr<SuiteRun> Await() { return result_.get(); }

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_;
  std::packaged_task<Work> task_;
  std::future<absl::StatusOr<SuiteRun>> result_;
  std::jthread thread_;
};

}  // namespace patchvet
