#pragma once

#include <span>

#include "gates/analysis/sides.h"
#include "patchvet/files.h"
#include "patchvet/v1/analysis.pb.h"

namespace patchvet {

// Fills in `added`, `changed`, `removed` and `signatures_changed`.
void CompareDefinitions(std::span<const Sides> files, const FileTree& base, v1::Analysis& analysis);

}  // namespace patchvet
