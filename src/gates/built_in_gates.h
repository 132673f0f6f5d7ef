#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

struct BuiltInGate {
  // Called once for each GateSet, so it must be cheap.
  std::unique_ptr<Gate> (*make)();
  // The names that [gates.severity] may use. A name also covers the rules "name/...".
  std::vector<std::string> (*rule_names)(const v1::Settings& settings);
  // A costly gate is not run on a patch that is already rejected.
  bool costly = false;
};

// Cheapest first.
std::span<const BuiltInGate> BuiltInGates();

}  // namespace patchvet
