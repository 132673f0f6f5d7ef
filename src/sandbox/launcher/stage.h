// The builder's own root, from which each sandbox's file system is put together:
//
//   /root      all that is the same for every sandbox, read-only
//   /late/N    the source of mount N, where that can only be placed once a sandbox exists
//   /image     the base image, if there is one, and in /own what lies above it in /root
//   /layers    the layer folder
//   /disk      the scratch folder
//   /scratch   in a sandbox: its tmpfs, or its folder of /disk
//   /proc      the kernel lets a sandbox mount its own only while it can see another
#pragma once

#include "sandbox/launcher/host_paths.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// In the builder. Afterwards nothing else of the host's file system can be reached.
protocol::LauncherReady BuildStage(const protocol::LauncherPlan& plan, const HostPaths& paths);

// In init. Afterwards nothing of the stage can be reached. Returns the scratch space.
UniqueFd EnterSandboxRoot(const protocol::LauncherPlan& plan, const protocol::Build& build);

}  // namespace patchvet::launcher
