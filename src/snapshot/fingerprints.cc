#include "snapshot/fingerprints.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"
#include "base/posix.h"

namespace patchvet {
namespace {

// Up to so many entries, a walk takes under a millisecond.
constexpr uint64_t kFewEntries = 300;
// The user's editors and file managers need watches too.
constexpr size_t kMostWatches = 20'000;

uint64_t HashOf(std::string text, std::initializer_list<int64_t> numbers) {
  text.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int64_t));
  return std::hash<std::string>()(text);
}

// By sums, so that the order of entries does not matter.
void AddEntry(std::string path, const struct stat& info, FolderFingerprint& fingerprint) {
  const uint64_t hash =
      HashOf(std::move(path), {info.st_mode, S_ISDIR(info.st_mode) ? 0 : info.st_size,
                               info.st_mtim.tv_sec, info.st_mtim.tv_nsec});
  fingerprint.hash_without_ctime += hash;
  fingerprint.hash +=
      HashOf("", {static_cast<int64_t>(hash), info.st_ctim.tv_sec, info.st_ctim.tv_nsec});
  if (!S_ISDIR(info.st_mode)) ++fingerprint.files;
}

// OutOfRange past `most_entries`. `on_folder` sees each folder before it is listed.
absl::StatusOr<FolderFingerprint> Walk(int top, uint64_t most_entries,
                                       const std::function<void(int folder)>& on_folder) {
  FolderFingerprint fingerprint;
  for (std::vector<std::string> left = {"."}; !left.empty();) {
    const std::string path = std::move(left.back());
    left.pop_back();
    const UniqueFd folder = OpenFolderAt(top, path, O_NOFOLLOW);
    if (!folder) {
      // Any other reason lies in the folder, whose entry has been counted.
      if (errno != EMFILE && errno != ENFILE && errno != ENOMEM) continue;
      return ErrnoError("cannot check the cache");
    }
    if (on_folder) on_folder(folder.get());
    // An archive may lose this mark, and no time would show it.
    if (fgetxattr(folder.get(), "user.overlay.opaque", nullptr, 0) > 0)
      fingerprint.hash_without_ctime += HashOf(path, {});
    for (const std::string& name : NamesIn(folder.get())) {
      if (most_entries-- == 0) return absl::OutOfRangeError("too many entries");
      struct stat info{};
      if (fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      AddEntry(JoinPath(path, name), info, fingerprint);
      if (S_ISDIR(info.st_mode)) left.push_back(JoinPath(path, name));
    }
  }
  return fingerprint;
}

// inotify misses what another machine does to a shared file system.
bool IsLocal(int folder) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kLocal[] = {EXT4_SUPER_MAGIC,
                                 XFS_SUPER_MAGIC,
                                 BTRFS_SUPER_MAGIC,
                                 F2FS_SUPER_MAGIC,
                                 TMPFS_MAGIC,
                                 OVERLAYFS_SUPER_MAGIC,
                                 kZfs};
  struct statfs info{};
  return fstatfs(folder, &info) == 0 &&
         std::ranges::count(kLocal, static_cast<uint32_t>(info.f_type)) > 0;
}

}  // namespace

absl::StatusOr<FolderFingerprint> FingerprintOf(int folder) {
  return Walk(folder, UINT64_MAX, nullptr);
}

struct Fingerprints::Watched {
  Inode inode;
  std::vector<int> watches;
  bool forgotten = false;
  std::mutex walking;  // Guards `fingerprint`.
  std::optional<FolderFingerprint> fingerprint;
};

absl::StatusOr<FolderFingerprint> Fingerprints::Of(int folder) {
  struct stat info{};
  if (fstat(folder, &info) != 0) return ErrnoError("cannot check the cache");
  const Inode inode(info.st_dev, info.st_ino);
  std::shared_ptr<Watched> watched = Find(inode);
  if (watched == nullptr) {
    absl::StatusOr<FolderFingerprint> small = Walk(folder, kFewEntries, nullptr);
    if (!absl::IsOutOfRange(small.status())) return small;
    if (IsLocal(folder)) watched = Add(inode);
    if (watched == nullptr) return FingerprintOf(folder);
  }
  const std::lock_guard walking(watched->walking);
  if (!watched->fingerprint) {
    ASSIGN_OR_RETURN(watched->fingerprint,
                     Walk(folder, UINT64_MAX, [&](int each) { Watch(watched, each); }));
  }
  return *watched->fingerprint;
}

std::shared_ptr<Fingerprints::Watched> Fingerprints::Find(const Inode& inode) {
  const std::lock_guard lock(mutex_);
  ReadEvents();
  const auto found = by_inode_.find(inode);
  return found != by_inode_.end() ? found->second : nullptr;
}

std::shared_ptr<Fingerprints::Watched> Fingerprints::Add(const Inode& inode) {
  const std::lock_guard lock(mutex_);
  if (!inotify_) inotify_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify_) return nullptr;
  if (by_watch_.size() > kMostWatches) ForgetAll();
  std::shared_ptr<Watched>& watched = by_inode_[inode];
  if (watched == nullptr) {
    watched = std::make_shared<Watched>();
    watched->inode = inode;
  }
  return watched;
}

void Fingerprints::Watch(const std::shared_ptr<Watched>& watched, int folder) {
  constexpr uint32_t kChanges = IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE;
  const std::lock_guard lock(mutex_);
  if (watched->forgotten) return;
  const int watch =
      inotify_add_watch(inotify_.get(), fmt::format("/proc/self/fd/{}", folder).c_str(), kChanges);
  // A folder has one watch, which an outer or inner folder may have taken.
  if (watch < 0 || by_watch_.try_emplace(watch, watched).first->second != watched) {
    return Forget(*watched);
  }
  watched->watches.push_back(watch);
}

void Fingerprints::ReadEvents() {
  if (!inotify_) return;
  alignas(inotify_event) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (size_t at = 0; at < static_cast<size_t>(size);) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
      at += sizeof(inotify_event) + event->len;
      if ((event->mask & IN_Q_OVERFLOW) != 0) ForgetAll();
      // The top folder's own times are no part of a fingerprint, and the parent reports any
      // other's.
      if ((event->mask & IN_ATTRIB) != 0 && event->len == 0) continue;
      if (const auto found = by_watch_.find(event->wd); found != by_watch_.end()) {
        Forget(*std::shared_ptr(found->second));
      }
    }
  }
}

void Fingerprints::Forget(Watched& watched) {
  watched.forgotten = true;
  for (const int watch : watched.watches) {
    inotify_rm_watch(inotify_.get(), watch);
    by_watch_.erase(watch);
  }
  by_inode_.erase(watched.inode);
}

void Fingerprints::ForgetAll() {
  while (!by_inode_.empty()) Forget(*std::shared_ptr(by_inode_.begin()->second));
}

}  // namespace patchvet
