// Literals, read in the same way in every grammar.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "syntax/tree.h"

namespace patchvet::syntax {

struct Constant {
  enum Kind { kNumber, kText, kWord };

  Kind kind;
  // A number as by PlainNumber; text without its quotes; or a word such as "true", in lower case.
  std::string value;

  bool operator==(const Constant&) const = default;
};

// Empty unless `node` is one literal. A string with placeholders is none.
std::optional<Constant> AsConstant(Node node);

// Without sign, separators, type suffix and a zero fraction, and in decimal: "1800" for
// "1_800.0f" and for "0x708".
std::string PlainNumber(std::string_view spelling);

// `node` without the parentheses and casts around it.
Node Unwrapped(Node node);

}  // namespace patchvet::syntax
