// What the cache holds, and how large it is.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/cache.h"

namespace patchvet {

struct CacheItem {
  enum class Kind { kLayer, kObjects, kValue };

  Kind kind = Kind::kValue;
  std::string name;
  std::string path;
  uint64_t bytes = 0;  // Of disk.
  std::chrono::system_clock::time_point last_used;
};

// In the order of eviction: the least recently used first, and an anchor after its differences.
std::vector<CacheItem> SurveyCache(const Cache& cache);

// Walks the layer the first time only.
uint64_t SizeOfLayer(const Cache& cache, const std::string& name);

// A running estimate of the cache's size, shared by all processes, so that a survey is rare.
struct Estimate {
  int64_t bytes = 0;
  int64_t surveyed = 0;  // A time.

  bool IsConfirmed() const;  // By a survey in the last day.
};
// Even after a survey it changes by a difference, because others may have added to it meanwhile.
Estimate ChangeEstimate(const Cache& cache, int64_t bytes, bool after_survey = false);

}  // namespace patchvet
