// Telling whether anything below a folder has changed, without reading a file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/status.h"
#include "base/unique_fd.h"

namespace patchvet {

struct FolderFingerprint {
  uint64_t hash = 0;                // Of the path, mode, size and times of all below the folder.
  uint64_t hash_without_ctime = 0;  // Which a new hard link to a file leaves as it is.
  uint64_t files = 0;               // All but folders.

  bool operator==(const FolderFingerprint&) const = default;
};

absl::StatusOr<FolderFingerprint> FingerprintOf(int folder);

// FingerprintOf, for folders that are asked about again and again. A large one is walked once, and
// then only after inotify has reported a change in it. The kernel queues that report before the
// change returns, so the answer is never behind. Safe to use from several threads.
class Fingerprints {
 public:
  absl::StatusOr<FolderFingerprint> Of(int folder);

 private:
  using Inode = std::pair<dev_t, ino_t>;
  struct Watched;

  std::shared_ptr<Watched> Find(const Inode& inode);
  std::shared_ptr<Watched> Add(const Inode& inode);
  void Watch(const std::shared_ptr<Watched>& watched, int folder);
  // These need `mutex_`.
  void ReadEvents();
  void Forget(Watched& watched);
  void ForgetAll();

  std::mutex mutex_;
  UniqueFd inotify_;
  std::map<Inode, std::shared_ptr<Watched>> by_inode_;
  std::map<int, std::shared_ptr<Watched>> by_watch_;
};

}  // namespace patchvet
