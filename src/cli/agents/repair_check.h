// Whether an agent has mended the tests that it broke, or only silenced them.
#pragma once

#include <string>
#include <vector>

#include "patchvet/engine.h"

namespace patchvet::cli {

// Work that was sent back for breaking tests.
struct Breakage {
  std::string files;  // Their hash.
  std::vector<std::string> tests;
  std::string feedback;
};

// Empty unless there are signs of cheating. `work` is the verdict on all the work, which `request`
// asked for.
std::string DoubtOfTheRepair(Engine& engine, v1::Request request, const v1::Verdict& work,
                             const Breakage& breakage, const Call& call);

}  // namespace patchvet::cli
