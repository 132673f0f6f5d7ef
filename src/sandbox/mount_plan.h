#pragma once

#include <vector>

#include "base/status.h"
#include "patchvet/sandbox.h"
#include "sandbox/protocol.h"

namespace patchvet {

// The whole file system of a sandbox, in the order of mounting.
absl::StatusOr<std::vector<protocol::Mount>> PlanMounts(const HostView& view);

}  // namespace patchvet
