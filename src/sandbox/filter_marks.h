// Compiling a seccomp filter takes milliseconds, so one program serves every kind of sandbox.
// Where they differ it returns a mark, which the launcher replaces before it loads the program.
#pragma once

#include <cstdint>

namespace patchvet::protocol {

// Each is the number of an error, so that a mark which is left in place denies.
enum class Mark : uint16_t {
  kUnlisted = 1000,  // ENOSYS
  kForbidden,        // EPERM
  kServerOnly,       // The fork server needs it to make a run, and no run may have it.
  kExec,
  kConnect,
  kRename,
  // These are harmless within namespaces. At the process level, init checks them.
  kBrokered,
  kSignal,  // Unless Landlock can.
};

// At the process level, each process has read-only memory here, for the arguments that init gives
// its calls. It lies below 2 GiB, where few others do, so the filter stops few calls to guard it.
inline constexpr uint64_t kArgumentArea = 0x7e000000;
inline constexpr uint64_t kArgumentAreaSize = 16 << 20;
inline constexpr uint64_t kAddressBits = (uint64_t{1} << 56) - 1;  // The rest may be a tag.

// From this version on, Landlock keeps signals within a run.
inline constexpr uint32_t kLandlockWithScopes = 6;

}  // namespace patchvet::protocol
