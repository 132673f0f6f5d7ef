// How much more work this machine can take without slowing what it has.
#pragma once

#include <cstddef>
#include <memory>

namespace patchvet {

// Those that this process may run on.
size_t UsableCores();

// A core beside the caller's that nothing is using, for as long as the result lives. Null if there
// is none, or too little memory is free for another run of tests.
std::shared_ptr<const void> TakeIdleCore();

}  // namespace patchvet
