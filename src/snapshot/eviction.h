// The cache's size cap. docs/reference/cache.md describes it.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "base/status.h"
#include "patchvet/v1/cache.pb.h"
#include "snapshot/cache.h"

namespace patchvet {

// In bytes: `option`, or else $PATCHVET_CACHE_SIZE, or else 10 GiB.
absl::StatusOr<uint64_t> CacheSizeLimit(const std::string& option);

// Inspects, prunes or clears. Safe beside running jobs, in any process.
absl::StatusOr<v1::CacheReport> ManageCache(const Cache& cache, const v1::CacheRequest& request,
                                            uint64_t limit, const std::stop_token& stop);

// Keeps a cache within `limit`, on a thread that starts when the cache first grows, and once more
// on destruction. So it should outlive whatever holds entries. One for each Cache::Open.
class CacheJanitor {
 public:
  // `release_idle` is called, from that thread, when only entries in use are left to evict.
  CacheJanitor(Cache cache, uint64_t limit, std::function<void()> release_idle = nullptr);
  CacheJanitor(const CacheJanitor&) = delete;
  CacheJanitor& operator=(const CacheJanitor&) = delete;
  ~CacheJanitor();

  uint64_t limit() const { return limit_; }

  // Ends the thread. `release_idle` is not called afterwards.
  void Stop();

 private:
  void Wake();
  void Work();
  bool Tidy();

  const Cache cache_;
  const uint64_t limit_;
  const std::function<void()> release_idle_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool grown_ = false;
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace patchvet
