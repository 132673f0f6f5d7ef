// Literals, calls, members and tokens, read in the same way in every grammar.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

// `owner.name`, `owner::name` or `owner->name`; or a bare name, which has no owner.
struct Member {
  Node owner;
  Node name;
};

// Both are null if `node` is neither a member nor a name.
Member AsMember(Node node);

struct Choice {
  Node condition;
  Node chosen;
  Node other;
};

// The parts of an `if` or of `a ? b : c`.
Choice AsChoice(Node node);

// Also `new` expressions and calls of macros.
inline bool IsCall(Node node) { return node.Is(&Kinds::calls); }

// What a call calls. An expression that is no name, as in `f()()`, stands as the name.
Member Callee(Node call);

std::vector<Node> Arguments(Node call);

// An argument's value, by its position from 0 or by its keyword. Null if it is not given.
Node Argument(Node call, std::string_view position_or_keyword);

// The text of a string literal without prefix and quotes. Empty for anything else.
std::string_view PlainString(Node node);

// A leaf, or the text of a string with its escapes.
bool IsToken(Node node);

// The tokens of `node` with nothing between them, but for comments and the parts for which `skips`
// holds. It stops soon after `limit` bytes.
std::string JoinTokens(Node node, size_t limit, const std::function<bool(Node)>& skips);

// All its tokens, but for comments and a docstring. Empty if that is longer than `limit`.
std::optional<std::string> CompactCode(Node node, size_t limit);

}  // namespace patchvet::syntax
