#pragma once

#include <vector>

#include "base/status.h"
#include "patchvet/sandbox.h"
#include "sandbox/protocol.h"

namespace patchvet {

// The whole file system of a sandbox, in the order of mounting.
absl::StatusOr<std::vector<protocol::Mount>> PlanMounts(const HostView& view);

// For the process level, where a run has the host's name and its user's true ids.
void NameUserAndHost(std::vector<protocol::Mount>& mounts, Sandbox::User user);

// For the process level, where no mount can cover the checkout: a shown folder that holds one of
// `hidden`, as /usr holds /usr/src/app, gives way to its other entries.
std::vector<protocol::Mount> LeaveOut(std::vector<protocol::Mount> mounts,
                                      const std::vector<std::string>& hidden);

}  // namespace patchvet
