#pragma once

#include <string>
#include <string_view>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// A SARIF 2.1.0 log with one run: a result for each finding and for each test that blocks the
// patch. Paths are as in the verdict, relative to %SRCROOT%.
std::string RenderSarif(const v1::Verdict& verdict, std::string_view tool_version);

}  // namespace patchvet
