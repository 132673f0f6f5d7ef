#pragma once

#include "base/child_process.h"

namespace patchvet {

// Starts a program of the user's that must not read the host's credentials through /proc.
// Patchvet's own programs have taken them out of there. A library may not, so where they still
// show, the child gets a Landlock domain (Linux 6.12), from which no other process can be inspected
// or signalled.
absl::StatusOr<ChildProcess> StartBlindChild(const ChildProcess::Options& options);

}  // namespace patchvet
