#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/remove_tree.h"

namespace patchvet {

// As ListFolder, for where a folder that cannot be read must not pass for an empty one.
inline absl::StatusOr<std::vector<std::string>> ListOpenFolder(int folder) {
  const UniqueFd again(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!again) return ErrnoError("cannot list what the run wrote");
  std::vector<std::string> names = NamesIn(again.get());
  std::ranges::sort(names);
  return names;
}

}  // namespace patchvet
