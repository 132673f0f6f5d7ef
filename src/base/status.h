// Making and passing on absl::Status. Where abseil's string_view is not the standard one, this is
// the file that converts.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status returned_status = (expression); !returned_status.ok()) { \
      return returned_status;                                                 \
    }                                                                         \
  } while (false)

#define PATCHVET_JOIN_TOKENS(a, b) a##b
#define PATCHVET_UNIQUE_NAME(a, b) PATCHVET_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PATCHVET_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, ...) \
  PATCHVET_ASSIGN_OR_RETURN(PATCHVET_UNIQUE_NAME(result_, __LINE__), target, __VA_ARGS__)

namespace patchvet {

inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The caller's mistake: a bad argument or setting.
template <typename... Args>
absl::Status InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

template <typename... Args>
absl::Status NotFound(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kNotFound, format, std::forward<Args>(args)...);
}

// The host cannot do what is needed. Neither the caller nor the patch is at fault.
template <typename... Args>
absl::Status Unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kUnavailable, format, std::forward<Args>(args)...);
}

inline absl::Status Cancelled() { return absl::CancelledError("the call was cancelled"); }

// "`what`: <the text of `error`>": NotFound for ENOENT and ENOTDIR, else Unavailable.
absl::Status SystemError(int error, std::string_view what);

template <typename... Args>
absl::Status ErrnoError(fmt::format_string<Args...> format, Args&&... args) {
  const int error = errno;
  return SystemError(error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace patchvet
