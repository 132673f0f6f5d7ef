#include "sandbox/busy_runs.h"

#include <condition_variable>
#include <mutex>

namespace patchvet {
namespace {

struct BusyRuns {
  std::mutex mutex;
  std::condition_variable ended;
  int count = 0;
};

// Never destroyed, since a chore may outlast the host's `main`.
BusyRuns& Runs() {
  static auto& runs = *new BusyRuns;
  return runs;
}

}  // namespace

std::shared_ptr<void> MarkRunAsBusy() {
  const auto add = [](int change) {
    const std::lock_guard lock(Runs().mutex);
    Runs().count += change;
    if (Runs().count == 0) Runs().ended.notify_all();
  };
  add(1);
  return {nullptr, [add](void* /*unused*/) { add(-1); }};
}

void WaitForBusyRuns(std::chrono::steady_clock::time_point since) {
  constexpr std::chrono::milliseconds kLongest(30);
  std::unique_lock lock(Runs().mutex);
  Runs().ended.wait_until(lock, since + kLongest, [] { return Runs().count == 0; });
}

}  // namespace patchvet
