// Go's build cache, as products that the tests and the linters share.
#pragma once

#include <string>
#include <vector>

#include "runners/products.h"

namespace patchvet::go {

// `tool` is the path of the go command.
ProductRules CacheRules(std::string tool);

// As "NAME=value". They replace the workbench's own.
std::vector<std::string> CacheVariables(const Workbench& bench);

}  // namespace patchvet::go
