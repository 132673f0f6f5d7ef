// The functions and types that a file defines.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

struct Definition {
  Node node;
  Node name_node;    // Null if it is exported without a name.
  std::string name;  // With what encloses it, such as "Cart.total".
  bool is_type = false;
  bool is_public = false;  // As far as this file tells.
};

// In the order of the text. What a function defines within itself counts as part of it.
std::vector<Definition> FindDefinitions(const Tree& tree, std::string_view path);

// The state of that search, for the hooks of a Language.
class Outline {
 public:
  struct Scope {
    Node node;
    std::string prefix;
    bool is_public = true;
    bool is_open = true;  // Whether the members that follow are public.
  };

  // Starts a scope, whose definitions have `name` before their own unless that is empty.
  void Open(Node node, std::string_view name, bool is_public);
  // Adds a function, or a type and its scope. Returns whether it is a type.
  bool Add(Node node, std::string_view name);

  std::string_view path;
  std::vector<Scope> scopes;
  std::vector<Definition> found;
  std::set<std::string> private_types;
  std::set<std::string_view> exported;  // Where a file lists its public names.
};

// With the owner, where the definition stands outside it.
std::string OwnName(Node definition);

// Whether one of `words` stands among the children of `node` that have no role of their own.
bool HasModifier(Node node, std::string_view words);

// Whether a namespace is private by convention.
bool IsPrivateNamespace(std::string_view name);

}  // namespace patchvet::syntax
