#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "gates/rules/rule_book.h"

namespace patchvet {

// One match of one rule.
struct Hit {
  // Equal for the same code, wherever it stands and however it is laid out.
  std::string identity;
  v1::Finding finding;
};

struct HitSearch {
  const syntax::Tree& tree;
  std::string_view path;
  std::string_view project;
  bool is_test = false;  // Or a benchmark.
  // The file's text on the base, if it has any and `tree` is the patched side.
  std::string_view before;
};

// Errors are the Parser's.
absl::StatusOr<std::vector<Hit>> FindHits(syntax::Parser& parser, const RuleGroup& group,
                                          const HitSearch& search);

}  // namespace patchvet
