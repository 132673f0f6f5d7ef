// Go's build cache, as products that the tests and the linters share.
#pragma once

#include <string>
#include <vector>

#include "runners/build_output.h"

namespace patchvet::go {

// `tool` is the path of the go command.
BuildOutputRules CacheRules(std::string tool);

// As "NAME=value". They replace the environment's own.
std::vector<std::string> CacheVariables(const TestEnvironment& environment);

}  // namespace patchvet::go
