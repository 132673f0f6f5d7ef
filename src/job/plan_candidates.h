// Other ways to run a project's tests, from what the project says of them.
#pragma once

#include <string>
#include <vector>

#include "job/plan_attempt.h"

namespace patchvet {

// One step of the search.
struct PlanChange {
  Remedy remedy;
  // It answers to nothing in the output, so it must show its worth before it costs a whole run.
  bool is_guess = false;
};

struct TestCandidate {
  std::string command;  // To run in the project's folder.
  std::string source;
  std::vector<std::string> env;
  std::string preparation;                // Its job's earlier steps that build or generate.
  const Ecosystem* understood = nullptr;  // Whose runner gives a result for each test.
};

// Whose runner gives a result for each test of the command. Null if there is none.
const Ecosystem* EcosystemOfCommand(std::string_view text);

// The likeliest first, and each command once.
std::vector<TestCandidate> FindTestCandidates(const FileTree& base, std::string_view project);

// What is worth trying after `attempt`, of a suite of `ecosystem` if that is known.
std::vector<PlanChange> GuessesAfter(const PlanAttempt& attempt,
                                     const std::vector<TestCandidate>& candidates,
                                     const Ecosystem* ecosystem);

}  // namespace patchvet
