// A request to solve, read together with the settings.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "job/job.h"
#include "patchvet/generator.h"
#include "solve/plan.h"

namespace patchvet {

struct SolvePlan {
  solve::Plan plan;
  std::optional<std::chrono::milliseconds> time_budget;
  std::shared_ptr<Generator> generator;  // Null if it is the caller's own, or an agent.
  std::string agent_command;
};

// InvalidArgument for a bad value, and unless there is exactly one kind of generator.
absl::StatusOr<SolvePlan> ReadSolvePlan(const Job& job, bool callers_generator);

}  // namespace patchvet
