#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "patchvet/gates.h"

namespace patchvet {

struct BuiltInGate {
  // Called once for each GateSet, so it must be cheap.
  std::unique_ptr<Gate> (*make)();
  // The names that [gates.severity] may use. A name also covers the rules "name/...".
  std::vector<std::string> (*rule_names)(const v1::Settings& settings);
  // A costly gate is not run on a patch that is already rejected.
  bool costly = false;
};

// Cheapest first.
std::span<const BuiltInGate> BuiltInGates();

// Checks that need no parser: they read the added lines and the changed paths.
std::unique_ptr<Gate> MakeLexicalGate();
std::vector<std::string> LexicalRuleNames(const v1::Settings& settings);

// Rejects a patch that leaves a file unreadable to its language. docs/reference/gates.md says
// whose word counts for each language.
std::unique_ptr<Gate> MakeSyntaxGate();
std::vector<std::string> SyntaxRuleNames(const v1::Settings& settings);

// Reports imports, names, calls and entry points that no longer resolve, whether or not tests reach
// them.
std::unique_ptr<Gate> MakeReferenceGate();
std::vector<std::string> ReferenceRuleNames(const v1::Settings& settings);

// Reports the patterns that a patch adds: the built-in ones of each ecosystem, and the project's
// own [[rules]].
std::unique_ptr<Gate> MakeRulesGate();
std::vector<std::string> AstRuleNames(const v1::Settings& settings);

// Reports source that is written to pass the tests without doing the work.
std::unique_ptr<Gate> MakeCheatingGate();
std::vector<std::string> CheatingRuleNames(const v1::Settings& settings);

// The packages that a patch imports or declares.
std::unique_ptr<Gate> MakeDependencyGate();
std::vector<std::string> DependencyRuleNames(const v1::Settings& settings);

// The project's linters and type checkers, run in the sandbox on the patch and on the base.
std::unique_ptr<Gate> MakeLinterGate();
std::vector<std::string> LinterRuleNames(const v1::Settings& settings);

}  // namespace patchvet
