#pragma once

#include <cstddef>
#include <optional>

#include "base/status.h"
#include "patchvet/gates.h"
#include "syntax/parser.h"

namespace patchvet {

// What a language's grammar makes of a change.
struct GrammarReport {
  // The first error that the base does not have.
  std::optional<syntax::SyntaxError> added;
  // It is at valid code that the grammar is known to misread.
  bool is_gap = false;
  // Counted only if the patched file has errors.
  size_t errors_on_base = 0;
};

// Errors are as for Parser::Parse, except that a base which cannot be parsed is no error: then
// nothing is blamed.
absl::StatusOr<GrammarReport> CompareByGrammar(syntax::Parser& parser,
                                               const syntax::Language& language,
                                               const ChangedFile& file);

}  // namespace patchvet
