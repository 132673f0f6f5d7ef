#include "base/json_shape.h"

namespace patchvet {

JsonShape JsonShape::Of(std::string_view text) {
  JsonShape shape{.values = 1};
  size_t depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size() && !shape.too_deep; ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {  // Protobuf's parser takes both.
      quote = c;
    } else if (c == '[' || c == '{') {
      ++shape.values;
      shape.too_deep = ++depth > kDeepest;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    } else if (c == ',') {
      ++shape.values;
    }
  }
  return shape;
}

}  // namespace patchvet
