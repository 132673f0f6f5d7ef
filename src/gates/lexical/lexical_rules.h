// The rules on the added lines of one file. Each appends to `findings`.
#pragma once

#include <vector>

#include "gates/lexical/text_file.h"
#include "patchvet/gates.h"

namespace patchvet {

void FindConflictMarkers(const TextFile& file, std::vector<v1::Finding>& findings);
void FindStrayFences(const TextFile& file, std::vector<v1::Finding>& findings);
void FindSecrets(const TextFile& file, std::vector<v1::Finding>& findings);
void FindHiddenCharacters(const TextFile& file, std::vector<v1::Finding>& findings);
void FindElidedCode(const TextFile& file, std::vector<v1::Finding>& findings);

}  // namespace patchvet
