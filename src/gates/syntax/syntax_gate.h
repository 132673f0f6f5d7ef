#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

// Rejects a patch that leaves a file unreadable to its language. docs/syntax-and-rules.md says
// whose word counts for each language.
std::unique_ptr<Gate> MakeSyntaxGate();
std::vector<std::string> SyntaxRuleNames(const v1::Settings& settings);

}  // namespace patchvet
