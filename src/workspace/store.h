#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "snapshot/cache.h"

namespace patchvet::scratch {

// What a folder holds.
struct Extent {
  uint64_t entries = 0;
  uint64_t bytes = 0;                // Holes count, and so does each entry itself.
  std::vector<std::string> sources;  // Those for which an interpreter keeps bytecode.
};

// ResourceExhausted as soon as there is more than `most_bytes`, or if folders are nested too
// deeply. With `open_up`, for what a run wrote, it gives the owner back the right to read.
absl::StatusOr<Extent> Measure(int folder, uint64_t most_bytes, bool open_up = false);

class Store;

// Never changes, and leaves the disk with its last user.
struct Layer {
  Layer(std::shared_ptr<const Store> owner, std::string layer_name, std::string layer_folder)
      : store(std::move(owner)), name(std::move(layer_name)), folder(std::move(layer_folder)) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  // Unavailable if anything but Patchvet has changed it, such as a cleaner of old files.
  absl::Status Check() const;

  std::shared_ptr<const Store> store;
  std::string name;    // For Policy::layers.
  std::string folder;  // Absolute.
  Extent extent;
  uint64_t fingerprint = 0;
};

// The layers of one workspace and its branches, in a folder of the cache. The cache removes that
// folder once nobody holds a lock on it, so a killed host leaves nothing for long.
class Store : public std::enable_shared_from_this<Store> {
 public:
  static absl::StatusOr<std::shared_ptr<const Store>> Create(const Cache& cache);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  using Fill = std::function<absl::Status(LayerWriter& writer, const std::string& folder)>;
  absl::StatusOr<std::shared_ptr<const Layer>> NewLayer(const Fill& fill) const;

  const std::string& layer_folder() const { return layer_folder_; }
  Sandbox::User owner() const { return owner_; }
  absl::StatusOr<uint64_t> FingerprintOf(const Layer& layer) const;

 private:
  Store(Cache cache, Sandbox::User owner);

  Cache cache_;
  std::string layer_folder_;
  std::string name_;
  Sandbox::User owner_;
  UniqueFd lock_;
  mutable std::atomic<uint64_t> layers_made_ = 0;
};

}  // namespace patchvet::scratch
