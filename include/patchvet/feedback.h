#pragma once

#include <cstddef>
#include <string>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// What to tell the model next: the gravest things first, failures of one cause together, each
// with `path:line` and the values that differed. About `budget` bytes at most.
// It tells of every test in `verdict`. Only the engine's own `feedback` leaves hidden tests out.
std::string ComposeFeedback(const v1::Verdict& verdict, size_t budget = 4000);

// The same without its first line, which says what to do about the patch.
std::string ComposeDetails(const v1::Verdict& verdict, size_t budget = 4000);

}  // namespace patchvet
