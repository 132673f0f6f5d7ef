#include "sandbox/slot_pool.h"

#include <algorithm>

#include "sandbox/busy_runs.h"

namespace patchvet {
namespace {

constexpr size_t kShapesKept = 3;

}  // namespace

absl::StatusOr<std::unique_ptr<Slot>> SlotPool::Take(const Shape& shape, int fork_server) {
  std::unique_ptr<Slot> slot;
  {
    const std::lock_guard lock(mutex_);
    const auto spare = std::ranges::find(slots_, shape, &Slot::shape);
    if (spare != slots_.end()) {
      slot = std::move(*spare);
      slots_.erase(spare);
    }
  }
  // A spare that failed may have done so for a reason that has passed.
  if (!slot || !slot->HasCurrentLayers() || !slot->AwaitReady().ok() || !slot->HasAllFiles()) {
    ASSIGN_OR_RETURN(slot, Slot::Request(cell_, shape, fork_server));
    RETURN_IF_ERROR(slot->AwaitReady());
  }
  return slot;
}

std::shared_ptr<void> SlotPool::RefillAfterRun(const Shape& shape, int fork_server) {
  if (spares_ == 0) return nullptr;
  const auto refill = [self = shared_from_this(), shape, fork_server](void* /*unused*/) {
    self->cell_.chores().Add([self, shape, fork_server] { self->Refill(shape, fork_server); });
  };
  {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(slots_, shape, &Slot::shape) > 0) return {nullptr, refill};
  }
  refill(nullptr);
  return nullptr;
}

void SlotPool::Refill(const Shape& shape, int fork_server) {
  const std::lock_guard refilling(refilling_);
  while (!closed_) {
    std::unique_ptr<Slot> evicted;
    {
      const std::lock_guard lock(mutex_);
      if (std::ranges::count(slots_, shape, &Slot::shape) >= spares_) return;
      if (slots_.size() >= kShapesKept * static_cast<size_t>(spares_)) {
        evicted = std::move(slots_.front());
        slots_.pop_front();
      }
    }
    absl::StatusOr<std::unique_ptr<Slot>> slot = Slot::Request(cell_, shape, fork_server);
    if (!slot.ok()) return;  // The next caller will meet the same error, and report it.
    const std::lock_guard lock(mutex_);
    slots_.push_back(*std::move(slot));
  }
}

void SlotPool::Close() {
  const std::scoped_lock lock(refilling_, mutex_);
  closed_ = true;
  slots_.clear();
}

void Retire(Cell& cell, std::unique_ptr<Slot> slot) {
  cell.chores().Add([retired = std::shared_ptr<Slot>(std::move(slot)),
                     since = std::chrono::steady_clock::now()] { WaitForBusyRuns(since); });
}

}  // namespace patchvet
