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
  // These are harmless within namespaces. At the process level, init checks them.
  kBrokered,
  kSignal,  // Unless Landlock can.
};

// From this version on, Landlock keeps signals within a run.
inline constexpr uint32_t kLandlockWithScopes = 6;

}  // namespace patchvet::protocol
