#pragma once

#include <memory>
#include <string_view>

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

}  // namespace patchvet
