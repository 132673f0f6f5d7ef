// The mark by which a layer hides a path of those below. Header-only, because the launcher uses it.
#pragma once

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <string>

namespace patchvet {

// An overlay's own is a device. A folder that is itself on an overlay, as in a container, cannot
// hold one, and gets this instead. Only a copied workspace understands it.
inline constexpr mode_t kStandInWhiteout = S_IFIFO | S_ISVTX;

inline bool IsWhiteout(const struct stat& info) {
  return S_ISCHR(info.st_mode) || info.st_mode == kStandInWhiteout;
}

inline bool MakeWhiteout(int folder, const std::string& name) {
  return mknodat(folder, name.c_str(), S_IFCHR, 0) == 0 ||
         (errno == EPERM && mknodat(folder, name.c_str(), kStandInWhiteout, 0) == 0);
}

inline bool IsOnOverlay(const std::string& folder) {
  struct statfs info{};
  return statfs(folder.c_str(), &info) == 0 && info.f_type == OVERLAYFS_SUPER_MAGIC;
}

}  // namespace patchvet
