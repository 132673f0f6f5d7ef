// The launcher's processes, as drawn in protocol.h.
#pragma once

#include <array>
#include <vector>

#include "base/unique_fd.h"
#include "sandbox/launcher/host_paths.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Returns when the host has gone. `as_root`: the process still has to become the sandbox's user.
void RunBuilder(const protocol::CellPlan& plan, HostPaths paths, bool as_root);

// The descriptors that came with a Build.
struct BuildDescriptors {
  UniqueFd socket;
  UniqueFd channel;
  std::vector<UniqueFd> cgroups;
};

void RunInit(const protocol::CellPlan& plan, const protocol::Build& build, BuildDescriptors& fds);

// Joins the cgroups, tells init its pid over `socket`, reads the command there, and becomes it.
// patchvet_fork.py does the same for the fork server.
[[noreturn]] void RunBody(int socket, const protocol::Build& build, const BuildDescriptors& fds,
                          std::array<int, 3> stdio);

void WriteFiles(const std::vector<protocol::Write>& writes);

}  // namespace patchvet::launcher
