#include "sandbox/launcher/file_modes.h"

#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using Sets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

Sets CapabilityCall(int number, Sets sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  Check(syscall(number, &header, sets.data()), "switch capabilities");
  return sets;
}

}  // namespace

FileModes::FileModes(const std::string& run_folder)
    : prefix_(run_folder + "/"),
      run_folder_(Open(run_folder, O_PATH)),
      capabilities_(CapabilityCall(SYS_capget, {})[0].effective) {}

bool FileModes::Forbid(const std::string& real, int access) const {
  if (capabilities_ == 0 || !real.starts_with(prefix_)) return false;
  // A link that leads out of the run's folder may need the capability.
  const open_how how{.flags = uint64_t{O_PATH | O_CLOEXEC} | (access == 0 ? O_NOFOLLOW : 0U),
                     .resolve = RESOLVE_BENEATH};
  CapabilityCall(SYS_capset, {{{0, capabilities_, capabilities_}}});
  const UniqueFd file(static_cast<int>(
      syscall(SYS_openat2, run_folder_.get(), real.c_str() + prefix_.size(), &how, sizeof how)));
  const int error = errno;
  CapabilityCall(SYS_capset, {{{capabilities_, capabilities_, capabilities_}}});
  if (!file) return error == EACCES;
  constexpr int kOwnersShift = 6;
  struct stat info{};
  return fstat(file.get(), &info) == 0 && (access & ~(info.st_mode >> kOwnersShift)) != 0;
}

}  // namespace patchvet::launcher
