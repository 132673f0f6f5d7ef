// What became of one plan on the base.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "judge/results.h"
#include "plan/planner.h"

namespace patchvet {

struct PlanAttempt {
  // `status` is not OK.
  static PlanAttempt OfError(Trouble::Kind kind, const absl::Status& status);
  static PlanAttempt OfRun(std::string command, Results base);

  // The files, from the tree's root, that could not be loaded though they were not to be built.
  std::set<std::string> UnloadedFiles() const;

  // Whether the failures are such as a fault of the code gives, and a patch may mend: a check that
  // does not hold, a crash, a hang, or an error of the compiler.
  bool FailsHonestly() const;

  // Whether every file loads, and nothing fails for want of a package or of something of the host.
  bool LacksNothing() const;

  // Whether this, with another command, runs the tests that `earlier` could not, and no others in
  // their place.
  bool TakesOverFrom(const PlanAttempt& earlier) const;

  // How many tests passed in `earlier` and do not here. Another runner may give them other ids, so
  // one that is absent counts only if nothing passes in its file.
  size_t PassesLostSince(const PlanAttempt& earlier) const;

  std::optional<Trouble::Kind> trouble;  // Empty if all is well.
  std::string command;
  std::string output;     // As in Trouble.
  std::string summary;    // One line.
  std::string signature;  // The same for the same trouble.
  Results results;
  size_t passed = 0;
  size_t failed = 0;
};

}  // namespace patchvet
