#include "syntax/imports.h"

namespace patchvet::syntax {

std::vector<Import> FindImports(const Tree& tree) {
  std::vector<Import> imports;
  const auto read = tree.language().read_imports;
  if (read == nullptr) return imports;
  for (const Node node : tree.root().Subtree()) {
    if (node.named() && !node.is_leaf()) read(node, imports);
  }
  std::erase_if(imports, [](const Import& import) { return import.module.empty(); });
  for (Import& import : imports) import.line = import.node.line();
  return imports;
}

}  // namespace patchvet::syntax
