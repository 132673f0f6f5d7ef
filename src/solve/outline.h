// The functions and tests of a file, as ranges of its text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet::solve {

struct Piece {
  std::string name;  // Of a test that has a title, that title.
  size_t start = 0;  // Whole lines, with its decorators and the comments above it.
  size_t end = 0;
  bool is_test = false;
  bool is_documented = false;
};

// In order. None lies within another. Empty for a language that has no grammar.
std::vector<Piece> Outline(std::string_view path, std::string_view content);

// Whether a runner's id is of the test with this name, or of one of its cases.
bool IdNames(std::string_view id, std::string_view name);

}  // namespace patchvet::solve
