// Each reader is shown every named node of a tree, and appends the imports that the node makes.
// The caller fills in their lines.
#pragma once

#include <string_view>
#include <vector>

#include "syntax/imports.h"

namespace patchvet::syntax {

void ReadPythonImports(Node node, std::vector<Import>& imports);
void ReadJavaScriptImports(Node node, std::vector<Import>& imports);
void ReadGoImports(Node node, std::vector<Import>& imports);
void ReadRustImports(Node node, std::vector<Import>& imports);
void ReadJavaImports(Node node, std::vector<Import>& imports);

// The text of a string literal between its one-character quotes.
inline std::string_view Unquoted(Node literal) {
  const std::string_view text = literal.text();
  return text.size() < 2 ? std::string_view() : text.substr(1, text.size() - 2);
}

// All of `path` after its last `separator`.
inline std::string_view LastPart(std::string_view path, char separator) {
  return path.substr(path.rfind(separator) + 1);
}

}  // namespace patchvet::syntax
