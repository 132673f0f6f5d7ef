#pragma once

#include <string>
#include <vector>

#include "patchvet/sandbox.h"
#include "sandbox/protocol.h"
#include "sandbox/slot.h"

namespace patchvet {

// InvalidArgument for what no program could be started with.
absl::Status CheckCommand(const Command& command);

// What starts a checked command in `slot`. Its own variables win over `defaults`.
protocol::Launch LaunchOf(const Command& command, const Policy& policy, const Slot& slot,
                          const std::string& workspace, std::vector<std::string> defaults = {});

}  // namespace patchvet
