#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "base/status.h"

namespace patchvet {

// The few values that were used last. One that is dropped lives on while a call holds it.
template <typename Key, typename Value>
class RecentlyUsed {
 public:
  using Entries = std::list<std::pair<Key, std::shared_ptr<Value>>>;

  explicit RecentlyUsed(size_t capacity) : capacity_(capacity) {}

  // `make` is called if there is no value for `key`, or `usable` says that it has gone bad. Only
  // callers with the same key wait for it.
  template <typename Usable, typename Make>
  absl::StatusOr<std::shared_ptr<Value>> Get(const Key& key, Usable usable, Make make) {
    Entries dropped;  // Destroyed after the lock is released: that can take a while.
    std::unique_lock lock(mutex_);
    made_.wait(lock, [&] { return std::ranges::count(making_, key) == 0; });
    const auto found = std::ranges::find(entries_, key, &Entries::value_type::first);
    if (found != entries_.end()) {
      if (usable(*found->second)) {
        entries_.splice(entries_.begin(), entries_, found);
        return found->second;
      }
      dropped.splice(dropped.end(), entries_, found);
    }
    const auto claim = making_.insert(making_.end(), key);
    const absl::Cleanup release = [&] {
      if (!lock.owns_lock()) lock.lock();
      making_.erase(claim);
      made_.notify_all();
    };
    lock.unlock();
    ASSIGN_OR_RETURN(std::shared_ptr<Value> value, make());
    lock.lock();
    entries_.emplace_front(key, value);
    if (entries_.size() > capacity_) {
      dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
    }
    return value;
  }

  // Returns what it held.
  Entries Clear() {
    const std::lock_guard lock(mutex_);
    return std::exchange(entries_, {});
  }

 private:
  const size_t capacity_;
  std::mutex mutex_;
  Entries entries_;
  std::list<Key> making_;
  std::condition_variable made_;
};

}  // namespace patchvet
