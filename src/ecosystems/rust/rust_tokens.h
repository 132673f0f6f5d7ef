// Rust as tokens. Macros hold modules and attributes too, and a syntax tree does not look into
// them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace patchvet::rust {

// A word, a literal or one sign.
struct Token {
  std::string_view text;
  uint32_t line = 0;
  uint32_t last_line = 0;
  uint32_t doc_line = 0;  // Where the documentation before it starts, or else `line`.
  size_t next = 0;        // The index after it, and after its closing bracket if it opens one.
};

// Without comments. They point into `source`.
std::vector<Token> TokensOf(std::string_view source);

}  // namespace patchvet::rust
