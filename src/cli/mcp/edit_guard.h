// What an agent may not write, though `apply` on the command line may.
#pragma once

#include <span>
#include <string>

#include "snapshot/project.h"

namespace patchvet::mcp {

// InvalidArgument for a change outside the project's folder, to a file that the sandbox does not
// show, or to what confines the agent. `visible` is the working files as the sandbox has them, and
// `server_files` are the real paths that the server's flags name.
absl::Status GuardEdit(const ChangeSet& changes, const ProjectPlace& place, const FileTree& visible,
                       std::span<const std::string> server_files);

}  // namespace patchvet::mcp
