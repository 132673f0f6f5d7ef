#pragma once

#include <memory>
#include <string>

#include "patchvet/generator.h"
#include "snapshot/cache.h"
#include "solve/referee.h"

namespace patchvet {

// Runs the user's `command` in a copy of the project, outside the sandbox, and answers with the
// diff of what it changed. Each candidate has a copy of its own, which lasts as long as the result.
std::shared_ptr<Generator> MakeAgentGenerator(std::string command, const solve::Referee& referee,
                                              const Cache& cache);

}  // namespace patchvet
