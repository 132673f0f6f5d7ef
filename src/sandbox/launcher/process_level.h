// The sandbox for hosts that forbid namespaces: a copy of the workspace, and Landlock.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "sandbox/launcher/file_view.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Within a run's folder: where a socket is bound whose real path is too long for an address.
inline constexpr const char* kBindFolder = "/bind";

// In the builder. Root becomes the sandbox's user, with the right to pass through closed folders
// only if something that runs are to read lies in one, as a toolchain in root's home does.
void LeaveTheHostsRights(const protocol::LauncherPlan& plan);

// In init. Fills the run's own folder, and returns the Landlock rules that confine a run to it.
UniqueFd PrepareRunFolder(const protocol::LauncherPlan& plan, const protocol::Build& build,
                          int layer_folder, const std::string& run_folder);

// In init, for a folder that has been prepared.
FileView MakeFileView(const protocol::LauncherPlan& plan, const std::string& run_folder);

// In the command's process.
void ApplyLandlock(int ruleset);

}  // namespace patchvet::launcher
