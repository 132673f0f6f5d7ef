#include "snapshot/cache_use.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet {
namespace {

constexpr std::chrono::minutes kReservationsLast(1);
// Eviction has the exclusive lock on an entry in its place for a few system calls.
constexpr std::chrono::seconds kLongestEviction(1);
constexpr size_t kMostReservations = 256;
constexpr uint64_t kBlock = 4096;

// What no copy of the folder shares. Empty where the file system does not tell.
std::string IdentityOf(int folder) {
  struct statx info{};
  if (statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) != 0 ||
      (info.stx_mask & STATX_BTIME) == 0)
    return "";
  return fmt::format("{} {}.{}", info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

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

std::string LayerChecks::SealPath(const std::string& name, uint64_t hash) const {
  return fmt::format("{}/seals/{}.{:x}", root_, name, hash);
}

std::string LayerChecks::LayerPath(std::string_view name) const {
  return fmt::format("{}/layers/{}", root_, name);
}

absl::Status LayerChecks::Seal(const std::string& name, int draft, std::optional<uint64_t> files) {
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint, FingerprintOf(draft));
  if (files && fingerprint.files != files) {
    NoteDamage();
    return Unavailable("files were removed from the cache {} as they were written", root_);
  }
  return WriteSeals(name, draft, fingerprint);
}

absl::Status LayerChecks::WriteSeals(const std::string& name, int folder,
                                     const FolderFingerprint& fingerprint) const {
  RETURN_IF_ERROR(WriteFile(SealPath(name, fingerprint.hash), ""));
  return WriteFile(SealPath(name, fingerprint.hash_without_ctime), IdentityOf(folder));
}

bool LayerChecks::SealIfCopied(const std::string& name, int folder,
                               const FolderFingerprint& fingerprint) const {
  const std::string original =
      ReadFile(SealPath(name, fingerprint.hash_without_ctime)).value_or("");
  return !original.empty() && original != IdentityOf(folder) &&
         WriteSeals(name, folder, fingerprint).ok();
}

void LayerChecks::RemoveUnusedSeals() const {
  constexpr time_t kSecondsToAppear = 60;
  for (const std::string& name : ListFolder(root_ + "/seals")) {
    const std::string path = fmt::format("{}/seals/{}", root_, name);
    struct stat info{};
    if (!Exists(LayerPath(name.substr(0, name.rfind('.')))) && lstat(path.c_str(), &info) == 0 &&
        time(nullptr) - info.st_mtime > kSecondsToAppear) {
      unlink(path.c_str());
    }
  }
}

absl::StatusOr<FolderFingerprint> LayerChecks::Check(const std::string& name, int folder) {
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint, fingerprints_.Of(folder));
  // Another process may seal a copy meanwhile.
  const std::string seal = SealPath(name, fingerprint.hash);
  if (!Exists(seal) && !SealIfCopied(name, folder, fingerprint) && !Exists(seal)) {
    NoteDamage();
    if (IsStillAt(folder, LayerPath(name))) MoveToDrafts(root_, LayerPath(name));
    return NotFound("the layer {} was damaged", LayerPath(name));
  }
  constexpr size_t kMostRemembered = 100'000;
  const std::lock_guard lock(mutex_);
  if (last_seen_.size() == kMostRemembered) {
    last_seen_.clear();
    NoteDamage();
  }
  // Another process may have found it damaged, and made it again.
  FolderFingerprint& last = last_seen_.try_emplace(name, fingerprint).first->second;
  if (std::exchange(last, fingerprint) != fingerprint) NoteDamage();
  return fingerprint;
}

LayerChecks::Uses::iterator LayerChecks::BeginUse(const std::string& name,
                                                  const FolderFingerprint& fingerprint) {
  const std::lock_guard lock(mutex_);
  return uses_.insert(uses_.end(), {name, fingerprint});
}

void LayerChecks::EndUse(Uses::iterator use, int folder) {
  const bool is_whole = IsStillAt(folder, LayerPath(use->name)) &&
                        fingerprints_.Of(folder).value_or(use->fingerprint) == use->fingerprint;
  const std::lock_guard lock(mutex_);
  const std::vector<std::string> added = std::move(use->added);
  uses_.erase(use);
  if (is_whole) return;
  ++spoiled_uses_;
  NoteDamage();
  for (const std::string& path : added) {
    // To take a layer from its user would spoil that use in turn.
    if (std::ranges::count(uses_, BaseName(path), &Use::name) == 0) MoveToDrafts(root_, path);
  }
}

void LayerChecks::NoteAdded(const std::string& path) {
  const std::lock_guard lock(mutex_);
  for (Use& use : uses_) use.added.push_back(path);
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
