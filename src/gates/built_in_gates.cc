#include "gates/built_in_gates.h"

#include "gates/lexical/lexical_gate.h"
#include "gates/rules/rules_gate.h"
#include "gates/syntax/syntax_gate.h"

namespace patchvet {

std::span<const BuiltInGate> BuiltInGates() {
  static constexpr BuiltInGate kGates[] = {
      {.make = MakeLexicalGate, .rule_names = LexicalRuleNames},
      {.make = MakeSyntaxGate, .rule_names = SyntaxRuleNames},
      {.make = MakeRulesGate, .rule_names = AstRuleNames},
  };
  return kGates;
}

}  // namespace patchvet
