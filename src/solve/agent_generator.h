#pragma once

#include <memory>
#include <string>

#include "patchvet/generator.h"
#include "solve/verifier.h"

namespace patchvet::solve {

// Runs the user's `command` in a copy of the project, outside the sandbox, and answers with the
// diff of what it changed. Each candidate has a copy of its own, which lasts as long as the result.
std::shared_ptr<Generator> MakeAgentGenerator(std::string command, const Verifier& verifier,
                                              const Cache& cache);

}  // namespace patchvet::solve
