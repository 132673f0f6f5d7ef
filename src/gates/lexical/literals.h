// Where the comments and strings of a source file are. This is a rough scan that also works on
// text that does not parse, which is what the lexical rules look for.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace patchvet {

struct Notation {
  std::string_view extensions;  // Or whole file names.
  std::string_view line_comment;
  std::string_view block_open;
  std::string_view block_close;
  // The quotes of strings that may span lines, between spaces. Each closes itself.
  std::string_view long_quotes;
  bool raw_strings = false;  // r#"..."# and R"(...)"
  bool regex_literals = false;
  // False where here-documents, block scalars or markup can hold any text unquoted.
  bool scan_is_reliable = true;
};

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
