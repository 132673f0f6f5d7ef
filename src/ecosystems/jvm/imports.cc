#include "syntax/imports/readers.h"

namespace patchvet::syntax {

void ReadJavaImports(Node node, std::vector<Import>& imports) {
  if (node.kind() != "import_declaration") return;
  const Node path = node.FirstNamedChild();
  const std::string module(path.text());
  const bool wildcard = path && node.Children().back().Is("asterisk");
  imports.push_back({.module = module,
                     .node = path,
                     .names = {{wildcard ? "*" : std::string(LastPart(module, '.')), module}}});
}

}  // namespace patchvet::syntax
