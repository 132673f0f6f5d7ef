// The base's and the patch's changed functions, on the same inputs.
#pragma once

#include <string_view>
#include <vector>

#include "evidence/changed_code.h"
#include "judge/record.h"

namespace patchvet {

// Makes the calls that the run `recorded` made, as `log` has them, and their neighbours on both
// sides. Notes how the results differ, and whether they do so for the tests' own inputs alone.
absl::Status CompareCalls(Suite& suite, const Suite::Run& recorded,
                          const std::vector<evidence::ChangedCode>& changed, std::string_view log,
                          v1::Verdict& verdict);

}  // namespace patchvet
