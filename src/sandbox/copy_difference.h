#pragma once

#include <set>
#include <string>
#include <vector>

#include "sandbox/path_map.h"

namespace patchvet {

// How a copied workspace was made.
struct CopyOrigin {
  std::string layer_folder;
  std::vector<std::string> layers;
  PathMap paths;  // From the run's to the caller's.

  std::set<std::string> mounted;  // What stood for a folder of the host.
};

// Leaves in `copy` what an overlay's upper layer would hold: the files that differ from the layers,
// and a whiteout for each that is gone. Nothing else may be using it.
bool ReduceToDifference(int copy, const CopyOrigin& origin);

}  // namespace patchvet
