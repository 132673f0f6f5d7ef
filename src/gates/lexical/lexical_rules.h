// The rules of the lexical gate. Each appends to `findings`.
#pragma once

#include <vector>

#include "gates/lexical/text_file.h"
#include "patchvet/gates.h"

namespace patchvet {

// Rules on the added lines of one file.
void FindConflictMarkers(const TextFile& file, std::vector<v1::Finding>& findings);
void FindStrayFences(const TextFile& file, std::vector<v1::Finding>& findings);
void FindSecrets(const TextFile& file, std::vector<v1::Finding>& findings);
void FindHiddenCharacters(const TextFile& file, std::vector<v1::Finding>& findings);
void FindElidedCode(const TextFile& file, std::vector<v1::Finding>& findings);

// Rules on the patch as a whole.
void FindProtectedPaths(const GateInput& input, std::vector<v1::Finding>& findings);
void FindScratchFiles(const GateInput& input, std::vector<v1::Finding>& findings);
void FindExcessSize(const GateInput& input, std::vector<v1::Finding>& findings);

}  // namespace patchvet
