#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

// Reports source that is written to pass the tests without doing the work.
std::unique_ptr<Gate> MakeCheatingGate();
std::vector<std::string> CheatingRuleNames(const v1::Settings& settings);

}  // namespace patchvet
