#pragma once

#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

// An overlay in a user namespace refuses to rename a folder of its lower layers. If `call` is about
// to, this first rebuilds that folder in the upper layer. It does only what the run itself could.
void PrepareRename(const Call& call);

}  // namespace patchvet::launcher
