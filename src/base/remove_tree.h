// Header-only and free of dependencies, because the launcher uses it too.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace patchvet {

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
// folders. Nothing else may be changing the tree. On failure, errno says why.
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
    current.Reset(openat(folder, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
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
      current.Reset(openat(current.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (unlinkat(current.get(), levels.back().name.c_str(), AT_REMOVEDIR) != 0) return false;
      levels.pop_back();
    }
  }
}

}  // namespace patchvet
