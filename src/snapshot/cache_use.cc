#include "snapshot/cache_use.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "base/hash.h"

namespace patchvet {
namespace {

constexpr std::chrono::minutes kReservationsLast(1);
// Eviction has the exclusive lock on an entry in its place for a few system calls.
constexpr std::chrono::seconds kLongestEviction(1);
constexpr size_t kMostReservations = 256;
constexpr uint64_t kBlock = 4096;

}  // namespace

CacheUse::HeldFolder::~HeldFolder() {
  futimens(folder.get(), nullptr);
  flock(folder.get(), LOCK_UN);  // Closing would not, while a fork of the host has a copy.
}

std::string NewDraftPath(const std::string& cache_root) {
  return fmt::format("{}/drafts/{}", cache_root, RandomHex(8));
}

bool MoveToDrafts(const std::string& cache_root, const std::string& path) {
  return rename(path.c_str(), NewDraftPath(cache_root).c_str()) == 0;
}

absl::StatusOr<CacheUse::Hold> CacheUse::Take(const std::string& folder) {
  std::unique_lock lock(mutex_);
  const auto known = held_.find(folder);
  Hold shared = known != held_.end() ? known->second.lock() : nullptr;
  lock.unlock();
  // A person may have removed the cache by hand.
  if (shared != nullptr && IsStillAt(shared->folder.get(), folder)) return shared;

  const Clock::time_point started = Clock::now();
  while (true) {
    UniqueFd opened = OpenFolderAt(AT_FDCWD, folder);
    if (!opened) return ErrnoError("cannot hold {}", folder);
    // A blocking call would wait for the whole removal. Where nothing can lock, nothing evicts.
    if (flock(opened.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      // Its evictor is suspended, so finish that work.
      if (Clock::now() - started > kLongestEviction && !MoveToDrafts(root_, folder)) {
        return ErrnoError("cannot hold {}", folder);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (IsStillAt(opened.get(), folder)) {
      futimens(opened.get(), nullptr);
      auto hold = std::make_shared<HeldFolder>();
      hold->folder = std::move(opened);
      lock.lock();
      std::erase_if(held_, [](const auto& entry) { return entry.second.expired(); });
      held_[folder] = hold;
      return hold;
    }
  }
}

void CacheUse::Reserve(Hold hold) {
  DropExpiredReservations();
  const std::lock_guard lock(mutex_);
  if (reservations_.size() == kMostReservations) reservations_.pop_front();
  reservations_.push_back({std::move(hold), Clock::now() + kReservationsLast});
}

void CacheUse::Redeem(const Hold& hold) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(reservations_, [&](const Reservation& each) {
    return each.hold == hold && each.thread == std::this_thread::get_id();
  });
  if (found != reservations_.end()) reservations_.erase(found);
}

void CacheUse::DropExpiredReservations() {
  const std::lock_guard lock(mutex_);
  while (!reservations_.empty() && reservations_.front().expires < Clock::now()) {
    reservations_.pop_front();
  }
}

void CacheUse::DropReservationsIfNothingIsHeld() {
  const std::lock_guard lock(mutex_);
  size_t holders = 0;
  for (const auto& [folder, hold] : held_) holders += static_cast<size_t>(hold.use_count());
  if (holders == reservations_.size()) reservations_.clear();
}

void CacheUse::DropAllReservations() {
  const std::lock_guard lock(mutex_);
  reservations_.clear();
}

void CacheUse::NoteNewFile(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const bool is_news = growth_.file_bytes == 0;
  growth_.file_bytes += (bytes / kBlock + 1) * kBlock;
  if (listener_ && is_news) listener_();
}

void CacheUse::NoteNewLayer(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!listener_) return;
  growth_.layers.push_back(name);
  listener_();
}

CacheUse::Growth CacheUse::TakeGrowth() {
  const std::lock_guard lock(mutex_);
  return std::exchange(growth_, {});
}

void CacheUse::OnGrowth(std::function<void()> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

}  // namespace patchvet
