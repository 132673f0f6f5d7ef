#pragma once

#include <string>

#include "syntax/bindings.h"
#include "syntax/tree.h"

namespace patchvet::syntax {

// What goes into the value of an expression that gives text, following its variables.
struct TextFlow {
  // Some part is neither fixed in the source, a number, nor quoted for its purpose.
  bool has_input = false;
  // It is put together by interpolation, formatting, joining or concatenation.
  bool is_built = false;
  // The fixed parts, with their quotes.
  std::string literals;
};

TextFlow TraceText(Node expression, const Bindings& bindings);

}  // namespace patchvet::syntax
