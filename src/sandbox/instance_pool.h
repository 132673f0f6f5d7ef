#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "sandbox/instance.h"

namespace patchvet {

// Sandboxes built ahead of the call. Each is still used only once.
class InstancePool : public std::enable_shared_from_this<InstancePool> {
 public:
  InstancePool(LauncherHandle& launcher, int spares) : launcher_(launcher), spares_(spares) {}

  // A sandbox that is ready.
  absl::StatusOr<std::unique_ptr<Instance>> Take(const InstanceSpec& spec, int fork_server);

  // Has successors built in the background. While a spare is left, that would only take a core from
  // the run, so it waits until the result is dropped.
  std::shared_ptr<void> RefillAfterRun(const InstanceSpec& spec, int fork_server);

  // Removes the spares, and builds no more.
  void Close();

 private:
  void Refill(const InstanceSpec& spec, int fork_server);

  LauncherHandle& launcher_;
  const int spares_;
  std::mutex refilling_;  // Held while `fork_server` is in use.
  bool closed_ = false;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Instance>> instances_;  // Oldest first.
};

// Tears a sandbox down after the caller has its answer.
void Retire(LauncherHandle& launcher, std::unique_ptr<Instance> instance);

// Counts a run as under way in this process, for as long as the result lives.
std::shared_ptr<void> MarkRunAsBusy();

}  // namespace patchvet
