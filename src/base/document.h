// JSON and TOML from untrusted sources, read into one kind of tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// What is missing or of another type reads as empty, so a path through a document needs no checks.
struct Document {
  std::string key;              // In the table that holds this value.
  std::string text;             // A string, or a number or boolean written out.
  std::vector<Document> items;  // Of a list or table.
  uint32_t line = 0;            // TOML only.
  bool present = false;

  const Document& operator[](std::string_view name) const;
  const Document& At(size_t index) const;
  // 0 unless the value is a whole number that fits.
  uint32_t Number() const;
};

// Empty if the text is malformed or nested far deeper than real files are. A byte-order mark is
// allowed.
std::optional<Document> ParseJson(std::string_view bytes);
std::optional<Document> ParseToml(std::string_view bytes);

// Whether toml++ can parse `text` without overflowing the stack.
bool IsShallowToml(std::string_view text);

}  // namespace patchvet
