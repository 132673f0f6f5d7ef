#pragma once

namespace patchvet::syntax {

// Leaves this process able to do nothing but compute within a memory limit, and use the socket
// on descriptor 0. Returns 0 or an errno value.
int Confine();

}  // namespace patchvet::syntax
