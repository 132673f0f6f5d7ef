// The kernel's newer mount calls, which glibc wraps only from 2.36 on.
#pragma once

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <cstdint>
#include <string>

#include "base/unique_fd.h"

namespace patchvet::launcher {

inline constexpr uint64_t kMountReadOnly = 0x1;
inline constexpr uint64_t kMountNoSetuid = 0x2;
inline constexpr uint64_t kMountNoDevices = 0x4;
inline constexpr uint64_t kMountIdMapped = 0x100000;
inline constexpr unsigned kAtRecursive = 0x8000;

// A detached copy of the mounts at and below `path`. Empty on failure.
inline UniqueFd CopyMounts(const std::string& path) {
  constexpr unsigned kClone = 1;
  return UniqueFd(static_cast<int>(
      syscall(SYS_open_tree, AT_FDCWD, path.c_str(), kClone | O_CLOEXEC | kAtRecursive)));
}

// Also makes the mounts private, so that nothing propagates to or from the host.
inline long SetMountAttributes(int mounts, uint64_t attributes, int user_namespace = 0) {
  struct {
    uint64_t set, clear, propagation, user_namespace;
  } request{attributes, 0, MS_PRIVATE, static_cast<uint64_t>(user_namespace)};
  return syscall(SYS_mount_setattr, mounts, "", AT_EMPTY_PATH | kAtRecursive, &request,
                 sizeof request);
}

inline long AttachMounts(int mounts, const std::string& target) {
  constexpr unsigned kFromEmptyPath = 0x4;
  return syscall(SYS_move_mount, mounts, "", AT_FDCWD, target.c_str(), kFromEmptyPath);
}

}  // namespace patchvet::launcher
