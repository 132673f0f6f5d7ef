// /dev/pts also holds the user's terminals, so Landlock closes it, and init opens for a run the
// other ends of its own.
#pragma once

#include "sandbox/launcher/held_call.h"

namespace patchvet::launcher {

// Answers the request TIOCGPTPEER.
void OpenPeerTerminal(const HeldCall& call);

// Answers a call that opens what `file` leads to. False if that is no terminal in /dev/pts.
bool OpenTerminal(const HeldCall& call, int file, int flags);

}  // namespace patchvet::launcher
