#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "patchvet/v1/analysis.pb.h"
#include "syntax/tree.h"

namespace patchvet {

// The trees of one changed file of code. Each is null on a side that lacks the file.
struct Sides {
  std::string_view path;
  bool is_test = false;
  std::shared_ptr<const syntax::Tree> before;
  std::shared_ptr<const syntax::Tree> after;

  const syntax::Language& language() const { return (after ? after : before)->language(); }
};

// Fills in `added`, `changed`, `removed` and `signatures_changed`.
void CompareDefinitions(std::span<const Sides> files, const FileTree& base, v1::Analysis& analysis);

}  // namespace patchvet
