// Filling a workspace.
#pragma once

#include <string>
#include <vector>

#include "sandbox/path_map.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Fills the empty folder `target` as an overlay of `layers` would show it, with the same times.
void CopyLayers(int layer_folder, const std::vector<std::string>& layers, const std::string& target,
                const PathMap& paths);

// Applies the patch, through no symlink.
void WriteFiles(const std::vector<protocol::Write>& writes);

}  // namespace patchvet::launcher
