// What to keep of the files that a set-up wrote. Its layer outlasts changes to the source, so it
// may hold nothing that was copied or built from the source.
#pragma once

#include <map>
#include <set>
#include <string>

#include "patchvet/files.h"
#include "toolchain/setup_inputs.h"

namespace patchvet {

// Paths start at the tree's root, and a folder stands for all within it.
struct SetupOutput {
  std::set<std::string> dropped;             // All that is not kept, but for tracked files.
  std::set<std::string> products;            // Those of them that were built from the source.
  std::map<std::string, std::string> links;  // Those that are copies, and the way to the source.
};

// `written` is SandboxedProcess::WrittenFolder, of a run on `tree`.
SetupOutput SortSetupOutput(int written, const FileTree& tree, const SetupInputs& inputs);

}  // namespace patchvet
