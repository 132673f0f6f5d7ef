#pragma once

#include <string>
#include <vector>

#include "evidence/sources.h"

namespace patchvet::evidence {

// One small fault, in a line that the patch adds.
struct Mutation {
  const Source* source = nullptr;
  uint32_t line = 0;
  Splice splice;

  std::string MutatedFile() const { return Spliced(source->tree->source(), {splice}); }
  v1::WeakLine Weak() const;
};

// All of them, in the order in which to try them: every line has its first before any has its
// second, and however few are tried, they are spread over the whole patch.
std::vector<Mutation> FindMutations(const std::vector<Source>& sources);

}  // namespace patchvet::evidence
