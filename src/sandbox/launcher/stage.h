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

#include <vector>

#include "base/unique_fd.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Detached mounts, taken before the rights to reach their sources are given up. One that is empty
// has not been captured, or needs no source.
struct HostPaths {
  std::vector<UniqueFd> mounts;  // Parallel to LauncherPlan::mounts.
  UniqueFd layers;
  UniqueFd scratch;
};

// In the watchdog, which can capture only as root. Root's toolchains may be closed to the sandbox's
// user, so this shows them as that user's own where the file system allows it.
void CaptureAsRoot(const protocol::LauncherPlan& plan, HostPaths& paths);

// In the builder: whatever the watchdog could not capture.
void CaptureTheRest(const protocol::LauncherPlan& plan, HostPaths& paths);

// In the builder. Afterwards nothing else of the host's file system can be reached.
protocol::LauncherReady BuildStage(const protocol::LauncherPlan& plan, const HostPaths& paths);

// In init. Afterwards nothing of the stage can be reached. Returns the scratch space.
UniqueFd EnterSandboxRoot(const protocol::LauncherPlan& plan, const protocol::Build& build);

}  // namespace patchvet::launcher
