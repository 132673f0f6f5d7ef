// Taking hold of the host's paths, before the rights to reach them are given up.
#pragma once

#include <vector>

#include "base/unique_fd.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Detached mounts. One that is empty has not been captured, or needs no source.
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

}  // namespace patchvet::launcher
