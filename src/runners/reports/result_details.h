// What the judge compares of a test that did not pass, beside its status and its frames.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// As the `exception` of a skipped test. It is empty where a condition decided at run time.
inline constexpr std::string_view kSkippedByMarker = "skip";
inline constexpr std::string_view kFailedAsExpected = "xfail";

// A runner need not keep more checks of one test.
inline constexpr size_t kMostFailedChecks = 500;

// Sets `failed_subtests` from the source line of each check that failed, in order. A line that is
// not known is empty. A lone check that may have ended its test is left out: where it stands says
// more, and a test that now gets further is no worse. `soft` says that none of them ends a test.
void SetFailedChecks(const std::vector<std::string>& lines, v1::TestResult& result,
                     bool soft = false);

}  // namespace patchvet
