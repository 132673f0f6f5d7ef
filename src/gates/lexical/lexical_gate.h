// Checks that need no parser: they read the added lines and the changed paths.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

std::unique_ptr<Gate> MakeLexicalGate();
std::vector<std::string> LexicalRuleNames(const v1::Settings& settings);

}  // namespace patchvet
