// How an ecosystem's tools word their failures. Every field is optional.
#pragma once

#include <algorithm>
#include <string_view>

#include "project/file_conventions.h"

namespace patchvet {

struct ErrorConventions {
  // Classes that feedback may name. Any other may be of the patch's own making.
  std::string_view common_exceptions;
  LazyRE2 failed_check;    // A line that reports one.
  LazyRE2 not_downloaded;  // From a tool that looks for no package that is not declared.
};

// Whether some ecosystem's `pattern` finds something in `text`.
inline bool AnyToolWrites(LazyRE2 ErrorConventions::* pattern, std::string_view text) {
  return std::ranges::any_of(AllOf<&Ecosystem::errors>(), [&](const ErrorConventions* errors) {
    return Finds(errors->*pattern, text);
  });
}

}  // namespace patchvet
