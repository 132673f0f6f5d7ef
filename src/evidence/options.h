#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/status.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/settings.pb.h"

namespace patchvet::evidence {

inline constexpr size_t kLongestTask = 256 << 10;

// What to measure. By default, nothing.
struct EvidenceOptions {
  bool execution = false;     // What the tests execute of the change, and where a fix comes from.
  bool same_results = false;  // Changed public functions must answer as the base's do.
  bool all_calls = false;     // Keep the result of each call, to compare candidates by.
  std::string task;           // Its examples are run on both sides.
  bool coverage = false;
  uint32_t mutations = 0;
  std::chrono::milliseconds mutation_time = std::chrono::minutes(5);
  // Percentages.
  uint32_t min_coverage = 0;
  uint32_t min_mutations_noticed = 0;
};

// A threshold asks for its measure. InvalidArgument for a bad value.
absl::StatusOr<EvidenceOptions> ReadEvidenceOptions(const v1::Request& request,
                                                    const v1::EvidenceSettings& settings);

}  // namespace patchvet::evidence
