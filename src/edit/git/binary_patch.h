// Git's binary patches: a whole file or a delta, deflated, in lines of base 85.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "edit/operation.h"

namespace patchvet::edit {

// Appends the bytes of one line of data. False if it is no such line.
bool DecodeBinaryLine(std::string_view line, std::string& bytes);

// FailedPrecondition if the patch was made for other bytes, ResourceExhausted if the result would
// be too large, InvalidArgument if the patch is damaged.
absl::StatusOr<std::string> ApplyBinaryPatch(const BinaryPatch& patch, std::string_view before);

// "literal N", the lines of data and the empty line after them.
absl::StatusOr<std::string> BinaryLiteral(std::string_view bytes);

}  // namespace patchvet::edit
