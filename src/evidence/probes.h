// Coverage that needs nothing of the runner: the changed files themselves say what ran.
#pragma once

#include <string>
#include <vector>

#include "evidence/sources.h"

namespace patchvet::evidence {

struct ProbedLine {
  const Source* source = nullptr;
  uint32_t line = 0;
  size_t probe = 0;  // The lines of one statement share one.
};

// Puts probes into the files of `changes`, and returns the added lines that can be executed.
// `folder` is where they leave their marks if kHitsVariable is not set.
std::vector<ProbedLine> PlaceProbes(const std::vector<Source>& sources, const std::string& folder,
                                    ChangeSet& changes);

}  // namespace patchvet::evidence
