#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/posix.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "snapshot/fingerprints.h"

namespace patchvet {

// Notices layers that something other than Patchvet has changed, such as a cleaner of old files.
// Before a layer appears, an empty file in `seals` is named after it and its fingerprint. A layer
// is whole while such a file exists. Safe to use from several threads.
class LayerChecks {
 public:
  struct Use {
    std::string name;
    FolderFingerprint fingerprint;
    std::vector<std::string> added;  // The paths of the entries that were made meanwhile.
  };
  using Uses = std::list<Use>;

  explicit LayerChecks(std::string cache_root) : root_(std::move(cache_root)) {}

  Fingerprints& fingerprints() { return fingerprints_; }

  // `files` is how many were written to the draft, where that is known.
  absl::Status Seal(const std::string& name, int draft, std::optional<uint64_t> files);
  void RemoveUnusedSeals() const;

  // NotFound if the layer is damaged. It then leaves the cache, so that it can be made again.
  absl::StatusOr<FolderFingerprint> Check(const std::string& name, int folder);

  // If a layer is damaged between these two, the entries that were added meanwhile may have been
  // made from it, and leave the cache.
  Uses::iterator BeginUse(const std::string& name, const FolderFingerprint& fingerprint);
  void EndUse(Uses::iterator use, int folder);
  void NoteAdded(const std::string& path);

  // Grows when something is found damaged or replaced. Sandboxes of an earlier one may show it.
  uint64_t generation() const { return generation_; }
  void NoteDamage() { ++generation_; }
  // Grows when a layer was damaged while in use, so that a run's result cannot be believed.
  uint64_t spoiled_uses() const { return spoiled_uses_; }

 private:
  std::string SealPath(const std::string& name, uint64_t hash) const;
  absl::Status WriteSeals(const std::string& name, int folder, const FolderFingerprint&) const;
  // A cache that CI has restored has new change times throughout, and all else as it was.
  bool SealIfCopied(const std::string& name, int folder, const FolderFingerprint&) const;
  std::string LayerPath(std::string_view name) const;

  const std::string root_;
  Fingerprints fingerprints_;
  std::atomic<uint64_t> generation_ = 0;
  std::atomic<uint64_t> spoiled_uses_ = 0;
  std::mutex mutex_;
  std::map<std::string, FolderFingerprint> last_seen_;
  Uses uses_;
};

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
