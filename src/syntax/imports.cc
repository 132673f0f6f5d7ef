#include "syntax/imports.h"

#include <algorithm>
#include <array>

#include "syntax/imports/readers.h"

namespace patchvet::syntax {
namespace {

struct ImportReader {
  std::string_view family;
  void (*read)(Node, std::vector<Import>&);
};

constexpr auto kReaders = std::to_array<ImportReader>({
    {"python", ReadPythonImports},
    {"javascript", ReadJavaScriptImports},
    {"go", ReadGoImports},
    {"rust", ReadRustImports},
    {"java", ReadJavaImports},
});

}  // namespace

std::vector<Import> FindImports(const Tree& tree) {
  std::vector<Import> imports;
  const auto* reader = std::ranges::find(kReaders, tree.language().family, &ImportReader::family);
  if (reader == kReaders.end()) return imports;
  for (const Node node : tree.root().Subtree()) {
    if (node.named() && !node.is_leaf()) reader->read(node, imports);
  }
  std::erase_if(imports, [](const Import& import) { return import.module.empty(); });
  for (Import& import : imports) import.line = tree.lines().LineOf(import.node.start());
  return imports;
}

}  // namespace patchvet::syntax
