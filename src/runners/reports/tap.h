// The Test Anything Protocol, versions 12 to 14, among whatever else a command prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

struct TapReport {
  // An id is the description, after those of its parents and "::". It may repeat. A message holds
  // the diagnostics that follow a failure. There are no frames.
  std::vector<v1::TestResult> results;
  // Why tests are missing: no plan, a plan that is not met, or "Bail out!". Empty if none are.
  std::string shortfall;
};

// Empty unless the text holds TAP. Several streams may follow one another.
std::optional<TapReport> ParseTap(std::string_view text);

}  // namespace patchvet
