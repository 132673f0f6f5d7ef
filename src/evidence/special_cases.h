// New behaviour that holds only for the inputs of the tests.
#pragma once

#include <vector>

#include "evidence/calls.h"
#include "evidence/changed_code.h"

namespace patchvet::evidence {

// Whether the patch gives the file a number or text by which it could tell one input from others.
bool AddsALiteral(const Source& source);

// The test's calls of the function `number` whose new result none of their neighbours shares.
// Boundaries, named values and rows of a table are never among them.
std::vector<const Call*> FindSpecialCases(const ChangedCode& function, size_t number,
                                          const std::vector<Call>& calls);

// The test's calls whose arguments the function now spells out, if there are several. This needs no
// base to compare with, so it serves for a function that was a stub.
std::vector<const Call*> FindSpelledOutCalls(const ChangedCode& function, size_t number,
                                             const std::vector<Call>& calls);

}  // namespace patchvet::evidence
