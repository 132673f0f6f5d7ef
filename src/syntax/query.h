#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "syntax/parser.h"
#include "syntax/predicates.h"
#include "syntax/tree.h"

namespace patchvet::syntax {

// A tree-sitter query with its predicates. Compiling costs far more than running, so keep it.
// Immutable, so any thread may run it.
class Query {
 public:
  // A predicate, with the capture that it is about.
  struct Condition {
    std::string capture;
    Predicate predicate;
  };

  // `(#eq? @a @b)`, or its negation.
  struct Comparison {
    std::string left;
    std::string right;
    bool equal;
  };

  struct Pattern {
    uint32_t offset = 0;                                       // In the query's text.
    std::map<std::string, std::string, std::less<>> settings;  // From `(#set! key value)`.
    std::vector<Condition> conditions;
    std::vector<Comparison> comparisons;
  };

  struct Capture {
    std::string_view name;
    Node node;
  };

  // Points into the query and the tree.
  struct Match {
    const Pattern* pattern = nullptr;
    std::vector<Capture> captures;

    // The first node captured as `name`, or null.
    Node Get(std::string_view name) const;
  };

  // InvalidArgument starts with the "line:column" of the mistake. Other errors are the Parser's.
  static absl::StatusOr<Query> Compile(Parser& parser, const Language& language, std::string text);

  // The matches whose predicates hold, in a tree of the query's language. Errors are the Parser's.
  absl::StatusOr<std::vector<Match>> Run(Parser& parser, const Tree& tree) const;

  const std::vector<std::string>& capture_names() const { return capture_names_; }

 private:
  std::string text_;
  std::vector<std::string> capture_names_;
  std::vector<Pattern> patterns_;
};

}  // namespace patchvet::syntax
