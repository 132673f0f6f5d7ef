#pragma once

#include <cstddef>
#include <string_view>

namespace patchvet {

// What a parser would have to build for a JSON text, found in one pass that allocates nothing.
// Parsers take tens of bytes for each bracket and value, so ask this first.
struct JsonShape {
  static constexpr size_t kDeepest = 64;
  static constexpr size_t kMostValues = 500'000;  // For a message from another program.

  static JsonShape Of(std::string_view text);

  bool IsModest() const { return !too_deep && values <= kMostValues; }

  bool too_deep = false;
  size_t values = 0;  // At most; it stops counting where the text is too deep.
};

}  // namespace patchvet
