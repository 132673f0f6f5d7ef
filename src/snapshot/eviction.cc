#include "snapshot/eviction.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <ranges>
#include <set>
#include <system_error>
#include <tuple>

#include <absl/time/time.h>

#include "base/background.h"
#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wait.h"
#include "snapshot/cache_use.h"
#include "snapshot/image.h"
#include "snapshot/layers.h"

namespace patchvet {
namespace {

constexpr uint64_t kDefaultLimit = uint64_t{10} << 30;
constexpr const char* kPruningLock = "pruning";

struct CacheItem {
  enum class Kind { kLayer, kObjects, kValue };

  Kind kind = Kind::kValue;
  std::string name;
  std::string path;
  uint64_t bytes = 0;  // Of disk.
  std::chrono::system_clock::time_point last_used;
};

using Kind = CacheItem::Kind;

uint64_t DiskBytes(const struct stat& info) {
  const uint64_t bytes = static_cast<uint64_t>(info.st_blocks) * 512;
  return S_ISDIR(info.st_mode) ? bytes : bytes / std::max<uint64_t>(info.st_nlink, 1);
}

uint64_t SizeOfTree(const std::string& top) {
  struct stat info{};
  uint64_t bytes = lstat(top.c_str(), &info) == 0 ? DiskBytes(info) : 0;
  for (std::vector<std::string> left = {top}; !left.empty();) {
    const std::string path = std::move(left.back());
    left.pop_back();
    const UniqueFd folder = OpenFolderAt(AT_FDCWD, path, O_NOFOLLOW);
    for (const std::string& name : ListFolder(".", folder.get())) {
      if (fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      bytes += DiskBytes(info);
      if (S_ISDIR(info.st_mode)) left.push_back(JoinPath(path, name));
    }
  }
  return bytes;
}

// Walks the layer the first time only.
uint64_t SizeOfLayer(const Cache& cache, const std::string& name) {
  const std::string layer = JoinPath(cache.LayerFolder(), name);
  // A link's target is written in one step, and takes no block of its own.
  const std::string note = fmt::format("{}/sizes/{}", cache.root(), name);
  if (const auto known = ParseNumber(ReadLink(note).value_or(""))) return *known;
  const UniqueFd folder = OpenFolderAt(AT_FDCWD, layer);
  const uint64_t bytes = SizeOfTree(layer);
  // Without the note, or if the layer was evicted under us, it is only measured again.
  if (IsStillAt(folder.get(), layer)) {
    std::ignore = symlink(std::to_string(bytes).c_str(), note.c_str());
  }
  return bytes;
}

void AddItems(const Cache& cache, Kind kind, const std::string& folder,
              std::vector<CacheItem>& items) {
  for (const std::string& name : ListFolder(folder)) {
    if (kind == Kind::kLayer && name == kLiveLayersFolder) continue;
    CacheItem item{kind, name, JoinPath(folder, name)};
    struct stat info{};
    if (lstat(item.path.c_str(), &info) != 0) continue;
    item.last_used = absl::ToChronoTime(absl::TimeFromTimespec(info.st_mtim));
    item.bytes = kind == Kind::kLayer     ? SizeOfLayer(cache, name)
                 : kind == Kind::kObjects ? SizeOfTree(item.path)
                                          : DiskBytes(info);
    items.push_back(std::move(item));
  }
}

void KeepAnchorsWithDifferences(std::vector<CacheItem>& layers) {
  std::map<std::string_view, CacheItem*> by_name;
  for (CacheItem& layer : layers) by_name[layer.name] = &layer;
  for (const CacheItem& layer : layers) {
    if (const auto anchor = by_name.find(AnchorOfLayer(layer.name)); anchor != by_name.end()) {
      anchor->second->last_used = std::max(
          anchor->second->last_used, layer.last_used + std::chrono::system_clock::duration(1));
    }
  }
}

// In the order of eviction: the least recently used first, and an anchor after its differences.
std::vector<CacheItem> SurveyCache(const Cache& cache) {
  std::vector<CacheItem> items;
  AddItems(cache, Kind::kLayer, cache.LayerFolder(), items);
  KeepAnchorsWithDifferences(items);
  AddItems(cache, Kind::kObjects, cache.ObjectFolder(), items);
  AddItems(cache, Kind::kValue, cache.root() + "/values", items);
  std::ranges::sort(items, {}, &CacheItem::last_used);
  return items;
}

// A running estimate of the cache's size, shared by all processes, so that a survey is rare.
struct Estimate {
  int64_t bytes = 0;
  int64_t surveyed = 0;  // A time.

  // By a survey in the last day.
  bool IsConfirmed() const {
    constexpr int64_t kDay = 24 * 60 * 60;
    const int64_t now = time(nullptr);
    return bytes >= 0 && surveyed <= now && surveyed > now - kDay;
  }
};

// Even after a survey it changes by a difference, because others may have added to it meanwhile.
Estimate ChangeEstimate(const Cache& cache, int64_t bytes, bool after_survey = false) {
  UniqueFd opened(open((cache.root() + "/estimate").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const int file = opened.get();
  const CacheLock lock(std::move(opened));
  // Its holder may be suspended. Without the lock an addition can be lost, until the next survey.
  PollUntil([&] { return flock(file, LOCK_EX | LOCK_NB) == 0; }, std::chrono::milliseconds(1),
            std::chrono::milliseconds(100));
  Estimate estimate;
  if (pread(file, &estimate, sizeof estimate, 0) != sizeof estimate) estimate = {};
  if (bytes == 0 && !after_survey) return estimate;
  if (__builtin_add_overflow(estimate.bytes, bytes, &estimate.bytes)) estimate = {};
  if (after_survey) estimate.surveyed = time(nullptr);
  return pwrite(file, &estimate, sizeof estimate, 0) == sizeof estimate ? estimate : Estimate{};
}

double Mib(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

// Empty if someone else has it locked, or it is gone.
std::optional<CacheLock> LockIfUnused(const std::string& path) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0 || !IsStillAt(file.get(), path)) return {};
  return CacheLock(std::move(file));
}

bool Evict(const Cache& cache, const CacheItem& item) {
  if (item.kind == Kind::kValue) return unlink(item.path.c_str()) == 0;
  const std::optional<CacheLock> lock = LockIfUnused(item.path);
  // It leaves in one step. What a kill leaves of it is an abandoned draft.
  const std::string draft = NewDraftPath(cache.root());
  if (!lock || rename(item.path.c_str(), draft.c_str()) != 0) return false;
  unlink(fmt::format("{}/sizes/{}", cache.root(), item.name).c_str());
  RemoveTree(draft).IgnoreError();
  return true;
}

void EvictPrivateLayers(const Cache& cache) {
  for (const std::string& name : ListFolder(cache.LayerFolder())) {
    if (name.starts_with(kPrivateLayerPrefix))
      Evict(cache, {Kind::kLayer, name, JoinPath(cache.LayerFolder(), name)});
  }
}

void RemoveLeftovers(const Cache& cache) {
  cache.RemoveAbandonedDrafts();
  cache.use().checks().RemoveUnusedSeals();
  for (const std::string& name : ListFolder(cache.root() + "/locks")) {
    const std::string path = fmt::format("{}/locks/{}", cache.root(), name);
    if (const std::optional<CacheLock> lock = LockIfUnused(path)) unlink(path.c_str());
  }
  for (const std::string& name : ListFolder(cache.root() + "/sizes")) {
    if (!Exists(JoinPath(cache.LayerFolder(), name))) {
      unlink(fmt::format("{}/sizes/{}", cache.root(), name).c_str());
    }
  }
}

uint64_t TotalOf(const std::vector<CacheItem>& items) {
  uint64_t bytes = 0;
  for (const CacheItem& item : items) bytes += item.bytes;
  return bytes;
}

struct Pruned {
  std::vector<CacheItem> kept;
  std::vector<CacheItem> removed;
};

// If the cache is larger than `limit`, evicts down to `target`. The caller has kPruningLock.
Pruned Prune(const Cache& cache, uint64_t limit, uint64_t target, const std::stop_token& stop) {
  cache.use().DropExpiredReservations();
  RemoveLeftovers(cache);
  const int64_t estimated = ChangeEstimate(cache, 0).bytes;
  std::vector<CacheItem> items = SurveyCache(cache);
  uint64_t total = TotalOf(items);
  if (total <= limit) target = limit;
  Pruned pruned;
  std::set<std::string, std::less<>> needed_anchors;
  for (CacheItem& item : items) {
    const bool goes = (total > target || target == 0) && !stop.stop_requested() &&
                      !needed_anchors.contains(item.name) && Evict(cache, item);
    if (goes) {
      total -= item.bytes;
    } else if (item.kind == Kind::kLayer) {
      needed_anchors.emplace(AnchorOfLayer(item.name));
    }
    (goes ? pruned.removed : pruned.kept).push_back(std::move(item));
  }
  ChangeEstimate(cache, static_cast<int64_t>(total) - estimated, /*after_survey=*/true);
  return pruned;
}

void Describe(const std::vector<CacheItem>& items, v1::CacheReport& report) {
  const auto now = std::chrono::system_clock::now();
  v1::CacheEntry* values = nullptr;
  for (const CacheItem& item : std::views::reverse(items)) {
    const bool is_value = item.kind == Kind::kValue;
    if (is_value && values != nullptr) {
      values->set_size_mib(values->size_mib() + Mib(item.bytes));
      continue;
    }
    v1::CacheEntry& entry = *report.add_entries();
    entry.set_size_mib(Mib(item.bytes));
    entry.set_idle_seconds(
        std::max(0.0, std::chrono::duration<double>(now - item.last_used).count()));
    if (is_value) {
      entry.set_kind("values");
      values = &entry;
      continue;
    }
    entry.set_kind(item.kind == Kind::kObjects                ? "objects"
                   : item.name.starts_with(kImageLayerPrefix) ? "image"
                                                              : "layer");
    entry.set_name(ToValidUtf8(item.name));
    entry.set_in_use(!LockIfUnused(item.path));
  }
  report.set_size_mib(Mib(TotalOf(items)));
}

}  // namespace

absl::StatusOr<uint64_t> CacheSizeLimit(const std::string& option) {
  if (!option.empty()) return ParseSize(option, "cache_size");
  const std::string variable = HostVariable("PATCHVET_CACHE_SIZE");
  return variable.empty() ? kDefaultLimit : ParseSize(variable, "PATCHVET_CACHE_SIZE");
}

absl::StatusOr<v1::CacheReport> ManageCache(const Cache& cache, const v1::CacheRequest& request,
                                            uint64_t limit, const std::stop_token& stop) {
  uint64_t target = limit;
  if (request.clear() || Trim(request.prune_to()) == "0") {
    target = 0;
  } else if (!request.prune_to().empty()) {
    ASSIGN_OR_RETURN(target, ParseSize(request.prune_to(), "the size to prune to"));
  }
  v1::CacheReport report;
  report.set_folder(ToValidUtf8(cache.root()));
  report.set_limit_mib(Mib(limit));
  if (!request.clear() && !request.prune() && request.prune_to().empty()) {
    Describe(SurveyCache(cache), report);
    return report;
  }
  ASSIGN_OR_RETURN(const CacheLock lock, cache.Lock(kPruningLock, stop));
  cache.use().DropReservationsIfNothingIsHeld();
  const Pruned pruned = Prune(cache, target, target, stop);
  if (stop.stop_requested()) return Cancelled();
  Describe(pruned.kept, report);
  report.set_removed_entries(static_cast<uint32_t>(pruned.removed.size()));
  report.set_removed_mib(Mib(TotalOf(pruned.removed)));
  return report;
}

CacheJanitor::CacheJanitor(Cache cache, uint64_t limit, std::function<void()> release_idle)
    : cache_(std::move(cache)), limit_(limit), release_idle_(std::move(release_idle)) {
  cache_.use().OnGrowth([this] { Wake(); });
}

CacheJanitor::~CacheJanitor() {
  Stop();
  cache_.use().DropAllReservations();
  Tidy();
}

void CacheJanitor::Stop() {
  cache_.use().OnGrowth(nullptr);
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void CacheJanitor::Wake() {
  const std::lock_guard lock(mutex_);
  grown_ = true;
  changed_.notify_one();
  if (thread_.joinable()) return;
  try {
    thread_ = StartQuietThread([this] { Work(); });
  } catch (const std::system_error&) {
    return;  // The host is out of threads. The next layer tries again.
  }
}

void CacheJanitor::Work() {
  constexpr std::chrono::milliseconds kShortestRest(200);
  constexpr std::chrono::milliseconds kLongestRest = std::chrono::seconds(30);
  std::chrono::milliseconds rest = kShortestRest;
  std::unique_lock lock(mutex_);
  while (!stop_.stop_requested()) {
    grown_ = false;
    lock.unlock();
    bool fits = Tidy();
    if (!fits && release_idle_) {
      release_idle_();
      fits = Tidy();
    }
    lock.lock();
    // While it does not fit, entries in use are in the way: look again, less and less often.
    rest = fits ? kShortestRest : std::min(rest * 2, kLongestRest);
    changed_.wait_for(lock, stop_.get_token(), rest, [] { return false; });
    if (fits) changed_.wait_for(lock, stop_.get_token(), kLongestRest, [this] { return grown_; });
  }
}

// Returns whether the cache fits, or another process is seeing to it.
bool CacheJanitor::Tidy() {
  cache_.use().DropExpiredReservations();
  const CacheUse::Growth growth = cache_.use().TakeGrowth();
  uint64_t added = growth.file_bytes;
  for (const std::string& layer : growth.layers) added += SizeOfLayer(cache_, layer);
  EvictPrivateLayers(cache_);
  const Estimate estimate = ChangeEstimate(cache_, static_cast<int64_t>(added));
  if (estimate.IsConfirmed() && static_cast<uint64_t>(estimate.bytes) <= limit_) return true;

  std::stop_source do_not_wait;
  do_not_wait.request_stop();
  const absl::StatusOr<CacheLock> lock = cache_.Lock(kPruningLock, do_not_wait.get_token());
  // A tenth is left free, so that the next survey is far off.
  return !lock.ok() || TotalOf(Prune(cache_, limit_, limit_ - limit_ / 10, {}).kept) <= limit_;
}

}  // namespace patchvet
