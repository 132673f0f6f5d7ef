#pragma once

#include <string>
#include <vector>

#include "judge/hearing.h"

namespace patchvet {

// All that was measured.
struct Record {
  const Trial& trial;
  const Selection& selection;
  const Results& base;
  const Hearing& judged;  // The patch's source under the base's tests and settings.
  const Hearing& whole;   // The patch as it stands. The same object if it touches no test.

  const std::vector<std::string>& settings_changed;  // Paths.
  const Ids& flaky_on_base;
};

// Fills in `verdict.tests`, and adds a finding for all that speaks against the patch.
// Unavailable if the record shows nothing about the patch.
absl::Status Rule(const Record& record, v1::Verdict& verdict);

}  // namespace patchvet
