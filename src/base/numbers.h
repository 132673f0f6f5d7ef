// Numbers in text: plain, and with units.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet {

// Empty unless all of `text` is decimal digits.
std::optional<uint64_t> ParseNumber(std::string_view text);

// The number after `key` on the first line that starts with it, as in the kernel's files; else 0.
uint64_t NumberAfter(std::string_view lines, std::string_view key);

// "500ms", "3s", "1.5m", "1h30m"; a bare number is seconds. `name` is for the error.
absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text,
                                                        std::string_view name);

// "256MiB", "2 GB", "512m". The units K, M and G count in powers of 1024, like KiB, MiB and GiB.
absl::StatusOr<uint64_t> ParseSize(std::string_view text, std::string_view name);

std::string FormatDuration(std::chrono::milliseconds duration);
std::string FormatSize(uint64_t bytes);

}  // namespace patchvet
