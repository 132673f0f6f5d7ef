#pragma once

#include <optional>
#include <string_view>

#include "syntax/parser.h"

namespace patchvet {

enum class JsonDialect {
  kStrict,
  kWithComments,  // And with trailing commas, as in tsconfig.json.
};

// The first error. Takes linear time and no stack, so it is safe in the host.
std::optional<syntax::SyntaxError> CheckJson(std::string_view text, JsonDialect dialect);

}  // namespace patchvet
