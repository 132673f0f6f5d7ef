#pragma once

#include <string>
#include <vector>

#include "judge/judge.h"
#include "judge/results.h"

namespace patchvet {

// A file that has both source and tests or settings is on both sides, each time with the rest as
// the base has it.
struct SplitPatch {
  ChangeSet source;
  ChangeSet tests;  // With the settings.
  std::vector<std::string> settings;
  bool touches_tests = false;
};

SplitPatch SplitByRole(const Trial& trial, const Results& base);

}  // namespace patchvet
