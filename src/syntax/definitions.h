// The functions and types that a file defines.
#pragma once

#include <string>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

struct Definition {
  Node node;
  Node name_node;    // Null for JavaScript's `export default`.
  std::string name;  // With what encloses it, such as "Cart.total".
  bool is_type = false;
  bool is_public = false;  // As far as this file tells.
};

// In the order of the text. What a function defines within itself counts as part of it. In a C or
// C++ header, prototypes count too.
std::vector<Definition> FindDefinitions(const Tree& tree, bool is_header);

}  // namespace patchvet::syntax
