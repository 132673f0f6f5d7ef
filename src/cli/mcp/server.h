// The Model Context Protocol on standard input and output. See docs/guides/agents.md.
#pragma once

#include <stop_token>

#include "cli/mcp/confined_project.h"

namespace patchvet::mcp {

// Until the input ends, nobody reads the output, or `stop` is requested.
void Serve(ConfinedProject& project, const std::stop_token& stop);

}  // namespace patchvet::mcp
