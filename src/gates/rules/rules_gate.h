#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

// Reports the patterns that a patch adds: the built-in ones of each ecosystem, and the project's
// own [[rules]].
std::unique_ptr<Gate> MakeRulesGate();
std::vector<std::string> AstRuleNames(const v1::Settings& settings);

}  // namespace patchvet
