// The launcher's processes, as drawn in protocol.h.
#pragma once

#include <array>
#include <vector>

#include "base/unique_fd.h"
#include "sandbox/launcher/stage.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Returns when the host has gone. `as_root`: the process still has to become the sandbox's user.
void RunBuilder(const protocol::LauncherPlan& plan, HostPaths paths, bool as_root);

// All that an init is given.
struct InitConfig {
  const protocol::LauncherPlan& plan;
  protocol::Build build;
  bool audited = false;
  int layer_folder = -1;  // At the process level.
  // The descriptors that came with the Build.
  UniqueFd socket;
  UniqueFd channel;
  std::vector<UniqueFd> cgroups;

  bool process_level() const { return plan.landlock != 0; }
  // Whether the command's filter hands calls to init.
  bool supervised() const { return audited && build.role != protocol::Build::Role::kServer; }
};

void RunInit(InitConfig& config);

// Joins the cgroups, confines itself, sends init its pid and its filter's listener over `socket`,
// reads the command there, and becomes it. A fork server does the same in each fork.
[[noreturn]] void RunCommand(int socket, const InitConfig& config, std::array<int, 3> stdio,
                             int landlock_rules);

}  // namespace patchvet::launcher
