// Which tests the caller's test patch adds or changes. They must pass, unless the caller requires
// tests by name.
#pragma once

#include "judge/suite.h"

namespace patchvet {

// Going by the test's own lines.
bool IsGiven(const Trial& trial, const Results& side, const std::string& id);

// The given files that should yield results.
std::vector<std::string> GivenTestFiles(const Trial& trial);

// The failures of `patched` that are not there without the given tests, which may also have
// changed a table, a helper or data. An id may be that of a file or package that does not load.
absl::StatusOr<Ids> FindGivenFailures(Suite& suite, const Results& base, const Results& patched,
                                      const Ids& left_out);

}  // namespace patchvet
