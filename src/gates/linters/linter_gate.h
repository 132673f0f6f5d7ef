// The project's linters and type checkers, run in the sandbox on the patch and on the base.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

std::unique_ptr<Gate> MakeLinterGate();
std::vector<std::string> LinterRuleNames(const v1::Settings& settings);

}  // namespace patchvet
