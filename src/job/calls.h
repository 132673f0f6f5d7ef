// What every public call does first and last.
#pragma once

#include <exception>
#include <functional>

#include "base/status.h"
#include "job/request_fields.h"
#include "patchvet/call.h"

namespace patchvet {

// Refuses a field that `run` does not take, and a request without a command.
absl::Status CheckRunRequest(const v1::Request& request);

void Announce(const Call& call, const char* stage);

// Running out of memory or threads, or a callback that throws, ends one call and not the host.
template <typename Work>
auto Guarded(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    return Error(absl::StatusCode::kInternal, "the call failed: {}", error.what());
  }
}

}  // namespace patchvet
