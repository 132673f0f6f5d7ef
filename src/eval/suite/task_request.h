// From the request of a recorded run to that of a task.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "job/resources.h"
#include "patchvet/v1/history.pb.h"

namespace patchvet::eval {

// What decided the run's verdict, on its very base. Nothing of the generator or of the recording.
// `env` has values for the run's variables.
v1::Request JudgingRequest(const v1::Run& run,
                           const google::protobuf::RepeatedPtrField<std::string>& env);

// Clears what a task file may not ask of the host, and gives the flags that ask for it.
std::vector<std::string> DropGrants(v1::Request& request);

// Another solution will bring other tests, or none. So the tests in `patch` become the task's own,
// hidden or not, and this gives the rest of `patch`. That is all of it, with `request` unchanged,
// if it has no tests or nothing else.
absl::StatusOr<std::string> TakeOverTests(Resources& resources, const std::string& patch, bool hide,
                                          const std::stop_token& stop, v1::Request& request);

}  // namespace patchvet::eval
