#include "gates/built_in_gates.h"

#include "gates/lexical/lexical_gate.h"

namespace patchvet {

std::span<const BuiltInGate> BuiltInGates() {
  static constexpr BuiltInGate kGates[] = {
      {.make = MakeLexicalGate, .rule_names = LexicalRuleNames},
  };
  return kGates;
}

}  // namespace patchvet
