#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "gates/references/dialect.h"
#include "syntax/parser.h"

namespace patchvet::references {

// Null if no language with such rules has the file, as source or as its manifest.
const Dialect* DialectOf(std::string_view path);

struct Resolution {
  bool is_known = false;  // It leads into the project.
  std::string fault;      // Empty if there is none that the text shows.
};

// Follows uses through one tree, which must outlive it. For one thread at a time.
class Resolver {
 public:
  Resolver(const FileTree& tree, syntax::Parser& parser) : tree_(tree), parser_(parser) {}

  // Open, and with no uses, if the file is missing or does not parse.
  const Module& ModuleAt(const std::string& path);

  Resolution Resolve(const std::string& path, const Use& use, int depth = 0);

  // Not OK if the parser could not start.
  const absl::Status& status() const { return status_; }

 private:
  bool IsIgnored(std::string_view path) const;

  const FileTree& tree_;
  syntax::Parser& parser_;
  std::map<std::string, std::pair<std::shared_ptr<const syntax::Tree>, Module>> modules_;
  absl::Status status_;
};

}  // namespace patchvet::references
