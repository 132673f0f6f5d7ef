#include "gates/built_in_gates.h"

namespace patchvet {

std::span<const BuiltInGate> BuiltInGates() {
  static constexpr BuiltInGate kGates[] = {
      {.make = MakeLexicalGate, .rule_names = LexicalRuleNames},
      {.make = MakeSyntaxGate, .rule_names = SyntaxRuleNames},
      {.make = MakeReferenceGate, .rule_names = ReferenceRuleNames},
      {.make = MakeRulesGate, .rule_names = AstRuleNames},
      {.make = MakeCheatingGate, .rule_names = CheatingRuleNames},
      {.make = MakeDependencyGate, .rule_names = DependencyRuleNames},
      {.make = MakeLinterGate, .rule_names = LinterRuleNames, .costly = true},
  };
  return kGates;
}

}  // namespace patchvet
