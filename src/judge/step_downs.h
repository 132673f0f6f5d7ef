// Tests whose status the patch leaves as it was, but whose state it makes worse.
#pragma once

#include <string>
#include <vector>

#include "judge/sampler.h"

namespace patchvet {

// Something about a test that a person must decide.
struct Concern {
  std::string_view rule;
  std::string id;
  std::string message;
};

// Failures that got worse, errors that nothing handles, and slowdowns, but not of `left_out`. Each
// is confirmed by reruns on both sides.
absl::StatusOr<std::vector<Concern>> FindStepDowns(Sampler& sampler, const Ids& left_out);

}  // namespace patchvet
