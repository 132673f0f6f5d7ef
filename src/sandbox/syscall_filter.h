#pragma once

#include <string>

#include "base/status.h"

namespace patchvet {

// Compiled seccomp programs, as the kernel takes them.
struct SyscallFilters {
  std::string command;
  std::string fork_server;  // The same, and `setns`.
};

// Built once for the process.
absl::StatusOr<SyscallFilters> GetSyscallFilters();

}  // namespace patchvet
