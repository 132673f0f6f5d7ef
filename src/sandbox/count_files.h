// Header-only, because the launcher uses it too.
#pragma once

#include <cstdint>

#include "base/remove_tree.h"

namespace patchvet {

// Of a sandbox that has not run yet. An overlay's work folder is closed to some, and counts as one.
inline uint64_t CountFiles(int parent, const std::string& name = ".") {
  const UniqueFd folder(
      openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  uint64_t count = 1;
  if (!folder) return count;
  for (const std::string& inner : NamesIn(folder.get()))
    count += name == "." && inner.ends_with(".work") ? 1 : CountFiles(folder.get(), inner);
  return count;
}

}  // namespace patchvet
