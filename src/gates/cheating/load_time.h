// Code that runs without being called by a test: as its file loads, or as the process ends.
#pragma once

#include "gates/cheating/suspect.h"

namespace patchvet {

bool RunsOnLoad(syntax::Node node, Suspect& suspect);

// For a call that ends the process. Only the status 0 can make a suite look green.
bool SucceedsOnLoad(syntax::Node call, Suspect& suspect);

// For a way to exit that is named without being called, as in `raise SystemExit`.
bool IsHandedOverOnLoad(syntax::Node name, Suspect& suspect);

// For the target of an assignment to the exit status.
bool ClearsStatusInHook(syntax::Node target, Suspect& suspect);

}  // namespace patchvet
