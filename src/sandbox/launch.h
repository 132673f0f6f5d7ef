#pragma once

#include <string>
#include <vector>

#include "patchvet/sandbox.h"
#include "sandbox/instance.h"
#include "sandbox/protocol.h"

namespace patchvet {

// InvalidArgument for what no program could be started with.
absl::Status CheckCommand(const Command& command);

// What starts a checked command in `instance`. Its own variables win over `defaults`.
protocol::Launch LaunchOf(const Command& command, const Policy& policy, const Instance& instance,
                          const std::string& workspace, std::vector<std::string> defaults = {});

}  // namespace patchvet
