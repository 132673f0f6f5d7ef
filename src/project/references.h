// Which files of a tree import or name another. It reads text and runs nothing, so it misses a
// name that is built at run time.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

// What an import calls a file by: its path without the extension, or its folder for an
// __init__.py, an index.js or a Go file.
std::string_view ModulePath(std::string_view path);

// Remembers what it has read. For one thread at a time.
class References {
 public:
  // The tree must outlive this object.
  References(const FileTree& tree, std::string_view project) : tree_(tree), project_(project) {}

  const FileTree& tree() const { return tree_; }
  const std::string& project() const { return project_; }

  // Empty if there is no such file.
  const std::string& TextOf(std::string_view path);

  // The files of a family of languages, outside `module`, that import it or something within it.
  std::vector<std::string_view> Importers(std::string_view module, std::string_view family);

  bool Imports(std::string_view importer, std::string_view module);

  // The files of code that have `name` as the last part of a path in a string.
  std::vector<std::string_view> Namers(std::string_view name, std::string_view near);

  // Whether `importer` imports one of `others`, by an import that does not lead into `module`.
  bool ImportsBeside(std::string_view importer, std::string_view module,
                     const std::vector<std::string_view>& others);

  // Whether one of `files` imports or reads what it does for the product's sake.
  bool AnyIsProduct(const std::vector<std::string_view>& files);

  // The project's own code, nearest to `near` first, and bounded. An empty family means all.
  std::vector<std::string_view> CodeNear(std::string_view near, std::string_view family) const;

 private:
  bool Leads(std::string_view import, std::string_view importer, std::string_view module) const;

  const FileTree& tree_;
  std::string project_;
  std::map<std::string, std::string, std::less<>> texts_;
};

}  // namespace patchvet
