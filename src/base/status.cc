#include "base/status.h"

#include <system_error>

namespace patchvet {

absl::Status SystemError(int error, std::string_view what) {
  const bool absent = error == ENOENT || error == ENOTDIR;
  return Error(absent ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable, "{}: {}",
               what, std::generic_category().message(error));
}

}  // namespace patchvet
