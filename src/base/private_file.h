// Files that hold source code, output or hidden tests, which only their owner may read.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet {

// Closes `fd` to other users if it is an empty file, such as one that a shell has just made for
// standard output. A log that holds other text already, a pipe and a terminal stay as they are.
void MakePrivateIfEmpty(int fd);

// Also where the file was there before with a wider mode.
absl::Status WritePrivateFile(const std::string& path, std::string_view bytes);

}  // namespace patchvet
