// The code that a patch changes, by function.
#pragma once

#include <string>
#include <vector>

#include "evidence/sources.h"

namespace patchvet::evidence {

// A function, or else the file's code outside its functions, which has no name.
struct ChangedCode {
  const Source* source = nullptr;
  std::string name;
  Node node;    // The function, or the first changed statement.
  Node before;  // The base's function of that name, if there is one.
  bool is_public = false;

  v1::Definition Describe() const;
};

// Comments, types, imports and version numbers do not count, nor does code that is removed.
std::vector<ChangedCode> FindChangedCode(const std::vector<Source>& sources);

}  // namespace patchvet::evidence
