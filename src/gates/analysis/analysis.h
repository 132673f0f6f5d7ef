// What a patch changes, told in terms of the code.
#pragma once

#include <vector>

#include "base/status.h"
#include "patchvet/gates.h"
#include "syntax/parser.h"

namespace patchvet {

struct Analysed {
  v1::Analysis analysis;  // All but the intent.
  std::vector<v1::Finding> findings;
};

// A file that cannot be parsed counts with its lines only. An error means that no parser started.
absl::StatusOr<Analysed> Analyse(const GateInput& input, syntax::Parser& parser);

// Whether all that changes in a source file is its own tests, and comments, where doctests live.
bool ChangesOnlyInlineTests(const FileChange& change);

}  // namespace patchvet
