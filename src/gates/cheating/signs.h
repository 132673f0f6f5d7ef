// Names, imports and strings that show source to know about its tests.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "gates/cheating/suspect.h"

namespace patchvet {

struct Sign {
  // What the pattern is matched with. Names are resolved as by syntax::Names.
  enum Kind {
    kImported,  // A module, however it is loaded.
    kUsed,      // A name.
    kCalled,
    kAssigned,  // Also by `setattr`, `Object.defineProperty` and the like.
    kDefined,   // The name of a function or macro.
    kText,      // A string.
    kCode,      // An attribute, directive or test of a name, without its spaces.
  };

  std::string_view rule;
  Kind kind;
  // RE2, for the whole text. The subject is the first group, or else the text.
  std::string_view pattern;
  bool (*holds)(syntax::Node, Suspect&) = nullptr;
};

struct Dialect {
  std::string_view family;
  // RE2, in any case. Lines that hold none of these and no common clue are not examined.
  std::string_view clues;
  std::span<const Sign> signs;
};

std::span<const Dialect> Dialects();
// For every language. Its `family` is empty.
const Dialect& CommonDialect();

std::vector<Suspicion> FindSigns(Suspect& suspect);

}  // namespace patchvet
