#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "job/job.h"
#include "patchvet/generator.h"
#include "patchvet/router.h"
#include "solve/templates.h"

namespace patchvet::solve {

// A request to solve, read together with the settings, and with its defaults filled in.
struct Plan {
  // InvalidArgument for a bad value, and unless there is exactly one kind of generator.
  static absl::StatusOr<Plan> Read(const Job& job, bool callers_generator);

  std::string task;
  std::string intent;
  uint32_t attempts = 4;
  uint32_t candidates = 1;
  bool generate_tests = false;
  uint32_t token_budget = 0;  // A budget of 0 is none.
  double cost_budget = 0;
  std::optional<std::chrono::milliseconds> time_budget;
  size_t context_tokens = 12000;
  std::string format;  // Empty: as suits the project. "agent" for a generator that edits files.
  Templates templates;
  Router router;
  std::shared_ptr<Generator> generator;  // Null if it is the caller's own, or an agent.
  std::string agent_command;

  bool NeedsProof() const { return intent == "bug-fix" || intent == "feature"; }
};

}  // namespace patchvet::solve
