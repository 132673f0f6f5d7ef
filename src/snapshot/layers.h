#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/cache.h"
#include "snapshot/object_store.h"
#include "snapshot/snapshot.h"

namespace patchvet {

// The layers, topmost first, that together hold `tree`; they are made if the cache lacks them.
// A tree close to the last whole one of the same `family` costs only its difference.
absl::StatusOr<std::vector<std::string>> LayersOfTree(const Cache& cache, const ObjectStore& store,
                                                      const git_oid& tree,
                                                      const std::string& family,
                                                      const std::stop_token& stop);

// The files of `snapshot` that a checkout has in another form. Empty if there are none.
absl::StatusOr<std::string> CheckoutLayer(const Cache& cache, const Snapshot& snapshot,
                                          const std::string& git_folder);

// The layer that a difference layer lies on; empty for any other layer.
std::string_view AnchorOfLayer(std::string_view name);

// Such a layer is evicted as soon as nothing holds it.
inline constexpr std::string_view kPrivateLayerPrefix = "private-";
// With these files alone.
absl::StatusOr<std::string> PrivateLayer(const Cache& cache, const Snapshot& snapshot,
                                         const std::vector<std::string>& paths);

}  // namespace patchvet
