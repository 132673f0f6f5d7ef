#include "sandbox/instance_pool.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace patchvet {
namespace {

constexpr size_t kSpecsKept = 3;

struct BusyRuns {
  std::mutex mutex;
  std::condition_variable ended;
  int count = 0;
};

// Never destroyed, since a background task may outlast the host's `main`.
BusyRuns& Runs() {
  static auto& runs = *new BusyRuns;
  return runs;
}

// Lets a tear-down yield to short runs that were started together, which the caller is waiting for.
// Returns when none is under way, and soon after `since` in any case.
void WaitForBusyRuns(std::chrono::steady_clock::time_point since) {
  constexpr std::chrono::milliseconds kLongest(30);
  std::unique_lock lock(Runs().mutex);
  Runs().ended.wait_until(lock, since + kLongest, [] { return Runs().count == 0; });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> InstancePool::Take(const InstanceSpec& spec,
                                                             int fork_server) {
  std::unique_ptr<Instance> instance;
  {
    const std::lock_guard lock(mutex_);
    const auto spare = std::ranges::find(instances_, spec, &Instance::spec);
    if (spare != instances_.end()) {
      instance = std::move(*spare);
      instances_.erase(spare);
    }
  }
  // A spare that failed may have done so for a reason that has passed.
  if (!instance || !instance->HasCurrentLayers() || !instance->AwaitReady().ok() ||
      !instance->HasAllFiles()) {
    ASSIGN_OR_RETURN(instance, Instance::Request(launcher_, spec, fork_server));
    RETURN_IF_ERROR(instance->AwaitReady());
  }
  return instance;
}

std::shared_ptr<void> InstancePool::RefillAfterRun(const InstanceSpec& spec, int fork_server) {
  if (spares_ == 0) return nullptr;
  const auto refill = [self = shared_from_this(), spec, fork_server](void* /*unused*/) {
    self->launcher_.background().Add(
        [self, spec, fork_server] { self->Refill(spec, fork_server); });
  };
  {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(instances_, spec, &Instance::spec) > 0) return {nullptr, refill};
  }
  refill(nullptr);
  return nullptr;
}

void InstancePool::Refill(const InstanceSpec& spec, int fork_server) {
  const std::lock_guard refilling(refilling_);
  while (!closed_) {
    std::unique_ptr<Instance> evicted;
    {
      const std::lock_guard lock(mutex_);
      if (std::ranges::count(instances_, spec, &Instance::spec) >= spares_) return;
      if (instances_.size() >= kSpecsKept * static_cast<size_t>(spares_)) {
        evicted = std::move(instances_.front());
        instances_.pop_front();
      }
    }
    absl::StatusOr<std::unique_ptr<Instance>> instance =
        Instance::Request(launcher_, spec, fork_server);
    if (!instance.ok()) return;  // The next caller will meet the same error, and report it.
    const std::lock_guard lock(mutex_);
    instances_.push_back(*std::move(instance));
  }
}

void InstancePool::Close() {
  const std::scoped_lock lock(refilling_, mutex_);
  closed_ = true;
  instances_.clear();
}

void Retire(LauncherHandle& launcher, std::unique_ptr<Instance> instance) {
  launcher.background().Add([retired = std::shared_ptr<Instance>(std::move(instance)),
                             since = std::chrono::steady_clock::now()] { WaitForBusyRuns(since); });
}

std::shared_ptr<void> MarkRunAsBusy() {
  const auto add = [](int change) {
    const std::lock_guard lock(Runs().mutex);
    Runs().count += change;
    if (Runs().count == 0) Runs().ended.notify_all();
  };
  add(1);
  return {nullptr, [add](void* /*unused*/) { add(-1); }};
}

}  // namespace patchvet
