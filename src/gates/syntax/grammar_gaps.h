#pragma once

#include "syntax/tree.h"

namespace patchvet {

// Whether `error` is at code that is valid, and that the pinned grammar is known to misread.
bool IsGrammarGap(const syntax::Tree& tree, syntax::Node error);

}  // namespace patchvet
