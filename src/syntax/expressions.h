// Calls, members and tokens, read in the same way in every grammar.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

// `owner.name`, `owner::name` or `owner->name`; or a bare name, which has no owner.
struct Member {
  Node owner;
  Node name;
};

// Both are null if `node` is neither a member nor a name.
Member AsMember(Node node);

// Calls, `new` expressions and Rust's macro calls.
bool IsCall(Node node);

// What a call calls. An expression that is no name, as in `f()()`, stands as the name.
Member Callee(Node call);

std::vector<Node> Arguments(Node call);

// An argument's value, by its position from 0 or by its keyword. Null if it is not given.
Node Argument(Node call, std::string_view position_or_keyword);

// The text of a string literal without prefix and quotes. Empty for anything else.
std::string_view PlainString(Node node);

// The tokens of `node` with nothing between them, but for comments and a docstring. Empty if
// that is longer than `limit`.
std::optional<std::string> CompactCode(Node node, size_t limit);

}  // namespace patchvet::syntax
