#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

// A name that an import brings into a file.
struct ImportedName {
  std::string local;   // "*" if all that the target holds is brought in.
  std::string target;  // Such as "os.system", "child_process.exec" or "std::process::Command".

  bool operator==(const ImportedName&) const = default;
};

struct Import {
  // As written: "os.path" or "..util"; "@scope/name/part" or "./util"; "net/http". In Rust and
  // Java, the whole path of one item: "serde::de::Visitor", "java.util.List".
  std::string module;
  Node node;  // Where the module is named.
  uint32_t line = 0;
  // The file may work without the module: the import is under a `try` that catches its failure,
  // or a condition such as TYPE_CHECKING, a version test, #[cfg] or a Go build constraint.
  bool guarded = false;
  bool type_only = false;  // TypeScript's `import type`.
  std::vector<ImportedName> names;
};

// In the order of the text, at any depth, as the language's `read_imports` finds them.
std::vector<Import> FindImports(const Tree& tree);

// All of `path` after its last `separator`.
inline std::string LastPart(std::string_view path, char separator) {
  return std::string(path.substr(path.rfind(separator) + 1));
}

}  // namespace patchvet::syntax
