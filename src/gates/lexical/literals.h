// Where the comments and strings of a source file are. This is a rough scan that also works on
// text that does not parse, which is what the lexical rules look for.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "project/file_conventions.h"

namespace patchvet {

// Null for prose and for unknown kinds of file.
const Notation* NotationOf(std::string_view path);

struct Literal {
  size_t begin = 0;
  size_t end = 0;
  bool is_comment = false;
};

// In order, without overlaps.
std::vector<Literal> FindLiterals(std::string_view text, const Notation& notation);

}  // namespace patchvet
