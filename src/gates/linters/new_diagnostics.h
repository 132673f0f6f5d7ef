#pragma once

#include <span>
#include <vector>

#include "gates/linters/diagnostic.h"
#include "patchvet/gates.h"

namespace patchvet {

// Those of `patched` that have no counterpart in `base`, in order of path and line. Lines may
// have shifted, been edited or moved to another file.
std::vector<Diagnostic> NewDiagnostics(std::vector<Diagnostic> base,
                                       std::vector<Diagnostic> patched,
                                       std::span<const ChangedFile> files);

bool IsOnAddedLine(const Diagnostic& diagnostic, std::span<const ChangedFile> files);

}  // namespace patchvet
