#include "snapshot/cache_survey.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <tuple>

#include <absl/time/time.h>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/wait.h"
#include "snapshot/cache_use.h"
#include "snapshot/layers.h"

namespace patchvet {
namespace {

using Kind = CacheItem::Kind;
using Time = std::chrono::system_clock::time_point;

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
      anchor->second->last_used =
          std::max(anchor->second->last_used, layer.last_used + Time::duration(1));
    }
  }
}

}  // namespace

std::vector<CacheItem> SurveyCache(const Cache& cache) {
  std::vector<CacheItem> items;
  AddItems(cache, Kind::kLayer, cache.LayerFolder(), items);
  KeepAnchorsWithDifferences(items);
  AddItems(cache, Kind::kObjects, cache.ObjectFolder(), items);
  AddItems(cache, Kind::kValue, cache.root() + "/values", items);
  std::ranges::sort(items, {}, &CacheItem::last_used);
  return items;
}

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

Estimate ChangeEstimate(const Cache& cache, int64_t bytes, bool after_survey) {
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

bool Estimate::IsConfirmed() const {
  constexpr int64_t kDay = 24 * 60 * 60;
  const int64_t now = time(nullptr);
  return bytes >= 0 && surveyed <= now && surveyed > now - kDay;
}

}  // namespace patchvet
