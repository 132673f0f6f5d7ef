// Finds a value however JSON, a string literal or a URL has spelled it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

bool MayBeEscaped(std::string_view value);

// A text with %XX, \xXX and \uXXXX decoded. Other backslashes are left out, since quoting twice
// doubles them, and a "+" counts as a space.
class Unescaped {
 public:
  explicit Unescaped(std::string_view original);

  // What to search `text()` for.
  static std::string FormOf(std::string_view value);

  std::string_view text() const { return text_; }
  // What a part of `text()` was made from.
  std::string_view Original(std::string_view part) const;

 private:
  void Append(char byte, size_t start);

  std::string_view original_;
  std::string text_;
  std::vector<size_t> starts_;  // In the original, of each byte and of the end.
};

}  // namespace patchvet
