// The two things that this layer takes from libgit2.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet::edit {

// The name that git gives to a file with these bytes, in hexadecimal.
absl::StatusOr<std::string> BlobId(std::string_view bytes);

// The hunks of a unified diff between two texts.
absl::StatusOr<std::string> DiffHunks(std::string_view before, std::string_view after);

}  // namespace patchvet::edit
