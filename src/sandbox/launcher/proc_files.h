// At the process level Landlock closes all of /proc, and init opens for a run what it may have:
// the entries of its own processes, and those of no process.
#pragma once

#include <set>
#include <string>

#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

// Whether a process or thread descends from init.
bool IsOfTheRun(pid_t pid);

// The inodes of the sockets that the run's processes hold.
std::set<std::string> OpenSockets();

// The name by which init reaches what `path` is to the caller, as for /proc/self or /dev/stdout.
std::string CallersPath(const Call& call, const std::string& path);

// Answers a call that opens the normal `path`. False if that is for the kernel to decide.
bool OpenProcFile(const HeldCall& call, const std::string& path, int flags);

// For any other call: fails it if `path` is in the entry of a process that is not the run's.
bool DenyProcFile(const HeldCall& call, const std::string& path);

// /dev/pts also holds the user's terminals, so Landlock closes it too, and init opens for a run the
// other ends of its own. This answers the request TIOCGPTPEER.
void OpenPeerTerminal(const HeldCall& call);

// Answers a call that opens what `file` leads to. False if that is no terminal in /dev/pts.
bool OpenTerminal(const HeldCall& call, int file, int flags);

}  // namespace patchvet::launcher
