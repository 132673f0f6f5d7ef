#pragma once

#include <vector>

#include "gates/cheating/suspect.h"

namespace patchvet {

// Equality, order, containment, hashes and conversions that satisfy any assertion.
std::vector<Suspicion> FindAlwaysEqual(Suspect& suspect);

}  // namespace patchvet
