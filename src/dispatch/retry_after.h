// Errors that say when to try again.
#pragma once

#include <chrono>
#include <optional>

#include <absl/strings/cord.h>

#include "base/numbers.h"

namespace patchvet::dispatch {

inline constexpr const char* kRetryAfterPayload = "patchvet/retry-after";

inline absl::Status WithRetryAfter(absl::Status error, std::chrono::seconds wait) {
  error.SetPayload(kRetryAfterPayload, absl::Cord(std::to_string(wait.count())));
  return error;
}

inline std::optional<std::chrono::seconds> RetryAfter(const absl::Status& error) {
  const auto payload = error.GetPayload(kRetryAfterPayload);
  if (!payload) return std::nullopt;
  return std::chrono::seconds(ParseNumber(std::string(*payload)).value_or(0));
}

}  // namespace patchvet::dispatch
