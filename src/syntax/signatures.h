// What tells one version of a definition from another.
#pragma once

#include <functional>
#include <string>

#include "syntax/definitions.h"

namespace patchvet::syntax {

// The definition up to its body, on one line, without comments and annotations.
std::string Signature(const Definition& definition);

// What callers depend on: the same without layout, and without the names of parameters where calls
// cannot use them. Only for comparing.
std::string CallShape(const Definition& definition);

// The code of `node` without comments and layout, and without the parts for which `skips` holds.
// Only for comparing.
std::string NormalCode(Node node, const std::function<bool(Node)>& skips = nullptr);

// With the decorators that stand outside it.
Node WithDecorators(Node definition);

}  // namespace patchvet::syntax
