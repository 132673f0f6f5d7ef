// What every public call does first and last.
#pragma once

#include <exception>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "base/status.h"
#include "patchvet/call.h"
#include "patchvet/v1/request.pb.h"

namespace patchvet {

// A field that a job would silently ignore is a mistake worth hearing of.
absl::Status Refuse(const v1::Request& request, std::string_view job,
                    std::initializer_list<const char*> names);

// The same for all that is about judging, and for a request without a command.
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
