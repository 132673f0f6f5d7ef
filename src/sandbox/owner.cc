#include <sys/stat.h>

#include <sstream>

#include "base/file_system.h"
#include "patchvet/sandbox.h"

namespace patchvet {
namespace {

// Above the ranges that distributions give to users, to containers and to systemd.
constexpr uint64_t kSpareId = 0x70767674;

// An id other than 0 that exists in this user namespace, or 0.
uint32_t FindSpareId(const char* map_file) {
  std::istringstream map(ReadFile(map_file).value_or(""));
  uint64_t highest = 0;
  for (uint64_t first = 0, outer = 0, count = 0; map >> first >> outer >> count;) {
    if (first <= kSpareId && kSpareId < first + count) return kSpareId;
    highest = std::max(highest, first + count - 1);
  }
  return static_cast<uint32_t>(highest);
}

}  // namespace

absl::StatusOr<Sandbox::User> Sandbox::Owner() {
  if (geteuid() != 0) return User{geteuid(), getegid()};
  // Even without capabilities, the host's root may write /proc/sys and ignores RLIMIT_NPROC.
  const User spare{FindSpareId("/proc/self/uid_map"), FindSpareId("/proc/self/gid_map")};
  if (spare.uid != 0 && spare.gid != 0) return spare;
  struct stat info{};
  const bool root_in_name_only = stat("/proc/sys", &info) == 0 && info.st_uid != 0;
  if (root_in_name_only) return User{0, getegid()};
  return Unavailable(
      "cannot isolate: this process is the host's root and has no other user to become; run it as "
      "an ordinary user");
}

}  // namespace patchvet
