#pragma once

#include <stop_token>
#include <thread>

#include "job/given_tests.h"
#include "job/job.h"

namespace patchvet {

// Starts the sandbox and the runner beside the gates, where no earlier call has done so. Nothing of
// the project runs. Destruction gives up what is unfinished; the arguments must outlive that.
class WarmUp {
 public:
  WarmUp(const Job& job, const GivenTests& tests, const ChangeSet& changes);
  ~WarmUp() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_;
  std::jthread thread_;
};

}  // namespace patchvet
