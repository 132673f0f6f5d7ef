// Measuring what a run uses.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "sandbox/protocol.h"

namespace patchvet {

struct Usage {
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;
  uint64_t threads = 0;  // Only from MeasureProcesses.
  bool out_of_memory = false;
  bool out_of_processes = false;
  bool unreadable = false;  // Then no limit is known to hold.
  // Processes that `peak_memory` leaves out, since the host may not see what they share.
  std::vector<protocol::Resident> closed;
};

// For hosts without cgroups: adds up the descendants of `init`. Time of
// children that no one waits for, and shared memory that no one maps, are not seen.
// `other_memory` is added to what the processes hold.
Usage MeasureProcesses(int proc, pid_t init, uint64_t memory_limit, uint64_t other_memory);

struct DiskUsage {
  uint64_t bytes = 0;
  bool full = false;
};

DiskUsage MeasureTmpfs(int scratch);
DiskUsage MeasureFolder(int scratch, uint64_t limit);

}  // namespace patchvet
