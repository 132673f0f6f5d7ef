// Files that carry a checksum, so that one that was cut short or overwritten counts as absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet {

inline constexpr size_t kChecksumSize = sizeof(uint64_t);

// Writes the new file `draft`, and renames it to `path`.
absl::Status WriteCheckedFile(const std::string& path, const std::string& draft,
                              std::string_view content);

std::optional<std::string> ReadCheckedFile(const std::string& path);

}  // namespace patchvet
