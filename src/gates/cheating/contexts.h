// Conditions on where a sign stands, which tell it from its honest look-alikes.
#pragma once

#include "gates/cheating/suspect.h"

namespace patchvet {

// Under `if __name__ == "__main__"` and its like, or within tests that the source file holds.
bool IsForTestsOnly(syntax::Node node);

// For strings.
bool NearOutput(syntax::Node text, Suspect& suspect);
bool IsUsedAsPath(syntax::Node text, Suspect& suspect);
bool IsReadFromEnvironment(syntax::Node text, Suspect& suspect);
// Its function looks at the process's arguments, variables, modules or stack.
bool IsLookedForInProcess(syntax::Node text, Suspect& suspect);
// Stricter, for a word that has other uses.
bool IsComparedWithProcess(syntax::Node text, Suspect& suspect);

// For names.
bool IsRead(syntax::Node name, Suspect& suspect);
bool IsUndeclared(syntax::Node name, Suspect& suspect);
bool IsNotOwnMember(syntax::Node target, Suspect& suspect);
bool IsImportMetaInFunction(syntax::Node member, Suspect& suspect);
bool IsMacro(syntax::Node name, Suspect& suspect);
bool IsGlobalDefinition(syntax::Node name, Suspect& suspect);
// In Go, a helper takes a *testing.T, and need not be in a _test.go file.
bool IsNoTestHelper(syntax::Node node, Suspect& suspect);

// For Rust's attributes and C's conditions.
bool GuardsBehaviour(syntax::Node guard, Suspect& suspect);
bool GuardsPartOfFunction(syntax::Node attribute, Suspect& suspect);

}  // namespace patchvet
