#pragma once

#include "base/text.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// Whether a runner says that the command failed although no test did, as it does over a floor for
// coverage, a check in Go's TestMain or a later step of a script.
inline bool IsOfTheWholeRun(const v1::TestResult& result) {
  const std::string_view message = result.message();
  return result.failure() == v1::Failure::EXCEPTION && result.exception().empty() &&
         Contains(message.substr(0, message.find('\n')), " although no");
}

}  // namespace patchvet
