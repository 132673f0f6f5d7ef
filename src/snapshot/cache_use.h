#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/posix.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "snapshot/layer_checks.h"

namespace patchvet {

// What one Cache, with its copies, is using and has added. Safe to use from several threads.
//
// A folder in use carries a shared flock, and its modification time is its last use. Eviction
// takes the exclusive lock, and renames the folder away before it lets go.
class CacheUse {
 public:
  struct HeldFolder {
    UniqueFd folder;
    ~HeldFolder();
  };
  using Hold = std::shared_ptr<const HeldFolder>;

  struct Growth {
    uint64_t file_bytes = 0;
    std::vector<std::string> layers;  // Not yet measured.
  };

  explicit CacheUse(const std::string& cache_root) : root_(cache_root), checks_(cache_root) {}

  LayerChecks& checks() { return checks_; }

  // NotFound if the folder is gone. All holds of one folder share one descriptor.
  absl::StatusOr<Hold> Take(const std::string& folder);

  // Keeps `hold` until this thread redeems it, or a minute has passed.
  void Reserve(Hold hold);
  void Redeem(const Hold& hold);
  void DropExpiredReservations();
  // Every call on a project holds its objects, so then no such call is under way.
  void DropReservationsIfNothingIsHeld();
  // Only for when no call is under way.
  void DropAllReservations();

  void NoteNewFile(uint64_t bytes);
  void NoteNewLayer(const std::string& name);
  Growth TakeGrowth();

  // `listener` is called, under a lock, when there is growth to take. Null removes it.
  void OnGrowth(std::function<void()> listener);

 private:
  using Clock = std::chrono::steady_clock;
  struct Reservation {
    Hold hold;
    Clock::time_point expires;
    std::thread::id thread = std::this_thread::get_id();
  };

  const std::string root_;
  LayerChecks checks_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const HeldFolder>> held_;
  std::deque<Reservation> reservations_;
  Growth growth_;
  std::function<void()> listener_;
};

// A new name among the drafts.
std::string NewDraftPath(const std::string& cache_root);

// Takes an entry out of the cache in one step. It is swept up once nobody holds it.
bool MoveToDrafts(const std::string& cache_root, const std::string& path);

}  // namespace patchvet
