// Thin wrappers of system calls. Header-only and free of dependencies, for the sandbox's launcher.
// On failure, errno says why.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace patchvet {

inline UniqueFd OpenFolderAt(int parent, const std::string& path, int more_flags = 0) {
  return UniqueFd(openat(parent, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | more_flags));
}

// `resolve` is made of openat2's RESOLVE_ flags.
inline UniqueFd OpenAt2(int folder, const std::string& path, int flags, uint64_t resolve,
                        mode_t mode = 0) {
  const open_how how{static_cast<unsigned>(flags | O_CLOEXEC), mode, resolve};
  return UniqueFd(static_cast<int>(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how)));
}

// Of a symlink itself.
inline bool SetFileTime(int folder, const std::string& name, timespec time) {
  return utimensat(folder, name.c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

// Whether `path` still names what `fd` has open.
inline bool IsStillAt(int fd, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(fd, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino && opened.st_dev == named.st_dev;
}

inline uint16_t PortOf(int socket) {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

// The null-terminated array that exec and posix_spawn take. It points into `strings`.
inline std::vector<char*> CStrings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The names in a freshly opened folder, in no order.
inline std::vector<std::string> NamesIn(int folder) {
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 16 << 10> buffer;
  for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  return names;
}

// Follows no symlink, and holds one descriptor however deep untrusted code has nested its
// folders. Nothing else may be changing the tree.
inline bool RemoveTreeAt(int parent, const std::string& path) {
  const auto unlink_file = [](int folder, const std::string& name) {
    return unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT;
  };
  if (unlink_file(parent, path)) return true;
  if (errno != EISDIR) return false;

  struct Level {
    std::string name;
    std::vector<std::string> remaining;
  };
  std::vector<Level> levels;
  UniqueFd current;
  const auto enter = [&](int folder, const std::string& name) {
    fchmodat(folder, name.c_str(), 0700, 0);
    current = OpenFolderAt(folder, name, O_NOFOLLOW);
    levels.push_back({name, NamesIn(current.get())});
    return static_cast<bool>(current);
  };
  if (!enter(parent, path)) return false;
  while (true) {
    if (!levels.back().remaining.empty()) {
      const std::string name = std::move(levels.back().remaining.back());
      levels.back().remaining.pop_back();
      if (unlink_file(current.get(), name)) continue;
      if (errno != EISDIR || !enter(current.get(), name)) return false;
    } else if (levels.size() == 1) {
      return unlinkat(parent, path.c_str(), AT_REMOVEDIR) == 0;
    } else {
      current = OpenFolderAt(current.get(), "..");
      if (unlinkat(current.get(), levels.back().name.c_str(), AT_REMOVEDIR) != 0) return false;
      levels.pop_back();
    }
  }
}

}  // namespace patchvet
