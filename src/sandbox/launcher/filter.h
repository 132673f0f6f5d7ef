// Loading seccomp filters.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Whether a filter can hand calls to init. Not under another filter that does the like.
bool CanListen();

// The plan's filter with its marks replaced. Unless `audited`, it hands nothing to init.
std::string FilterFor(const protocol::LauncherPlan& plan, const protocol::Build& build,
                      bool audited);

// With `listen`, returns the descriptor on which the calls arrive.
UniqueFd LoadFilter(const std::string& filter, bool listen);

}  // namespace patchvet::launcher
