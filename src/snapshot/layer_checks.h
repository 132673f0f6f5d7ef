// Notices layers that something other than Patchvet has changed, such as a cleaner of old files.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "snapshot/fingerprints.h"

namespace patchvet {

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
  std::string SealPath(const std::string& name, const FolderFingerprint& fingerprint) const;
  std::string LayerPath(std::string_view name) const;

  const std::string root_;
  Fingerprints fingerprints_;
  std::atomic<uint64_t> generation_ = 0;
  std::atomic<uint64_t> spoiled_uses_ = 0;
  std::mutex mutex_;
  std::map<std::string, FolderFingerprint> last_seen_;
  Uses uses_;
};

}  // namespace patchvet
