// The `(#name? @capture ...)` conditions of queries, which tree-sitter leaves to its callers.
// docs/reference/gates.md describes each.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "syntax/bindings.h"
#include "syntax/names.h"
#include "syntax/tree.h"

namespace re2 {
class RE2;
}

namespace patchvet::syntax {

// What predicates know of a file, worked out when first asked for. For one thread at a time.
class FileFacts {
 public:
  explicit FileFacts(const Tree& tree) : tree_(tree) {}

  const Bindings& bindings() { return bindings_ ? *bindings_ : bindings_.emplace(tree_); }
  Names& names() { return names_ ? *names_ : names_.emplace(tree_, bindings()); }

 private:
  const Tree& tree_;
  std::optional<Bindings> bindings_;
  std::optional<Names> names_;
};

// A condition on one node.
class Predicate {
 public:
  struct Operands {
    std::vector<std::string> texts;
    std::shared_ptr<const re2::RE2> regex;  // The last text, where the predicate takes one.
  };
  using Test = bool (*)(Node, const Operands&, FileFacts&);

  // `name` is as in "calls?" or "not-calls?". InvalidArgument says what is wrong with it.
  static absl::StatusOr<Predicate> Make(std::string_view name, std::vector<std::string> texts);

  bool Holds(Node node, FileFacts& facts) const {
    return test_(node, operands_, facts) != negated_;
  }

 private:
  Test test_ = nullptr;
  bool negated_ = false;
  Operands operands_;
};

}  // namespace patchvet::syntax
