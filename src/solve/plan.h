#pragma once

#include <cstdint>
#include <string>

#include "patchvet/router.h"
#include "solve/templates.h"

namespace patchvet::solve {

// A request to solve, checked and with its defaults filled in.
struct Plan {
  std::string task;
  std::string intent;
  uint32_t attempts = 4;
  uint32_t candidates = 1;
  bool generate_tests = false;
  uint32_t token_budget = 0;
  double cost_budget = 0;
  size_t context_tokens = 12000;
  std::string format;  // Empty: as suits the project. "agent" for a generator that edits files.
  Templates templates;
  Router router;

  bool NeedsProof() const { return intent == "bug-fix" || intent == "feature"; }
};

}  // namespace patchvet::solve
