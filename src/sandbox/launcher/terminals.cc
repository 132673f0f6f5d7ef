#include "sandbox/launcher/terminals.h"

#include "sandbox/launcher/proc_files.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

constexpr std::string_view kFolder = "/dev/pts/";

bool RunHasTerminal(const std::string& index) {
  return std::ranges::any_of(OpenDescriptors(), [&](const Descriptor& open) {
    return open.target.ends_with("/ptmx") &&
           ReadPath(open.process + "/fdinfo/" + open.number)
                   .find("\ntty-index:\t" + index + "\n") != std::string::npos;
  });
}

void Give(const HeldCall& call, const std::string& path, int flags) {
  call.ReturnFile(
      UniqueFd(open(path.c_str(), (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC)),
      (flags & O_CLOEXEC) != 0);
}

}  // namespace

void OpenPeerTerminal(const HeldCall& call) {
  const std::optional<long> index =
      call.ProcNumber("fdinfo/" + std::to_string(call.Integer(0)), "tty-index");
  if (!index) return call.Fail(ENOTTY);
  Give(call, std::string(kFolder) + std::to_string(*index), call.Integer(2));
}

bool OpenTerminal(const HeldCall& call, int file, int flags) {
  const std::string path = PathOfDescriptor(file);
  const std::string real = LinkTarget(path);
  if (!real.starts_with(kFolder) || real.ends_with("/ptmx") ||
      (flags & (O_PATH | O_DIRECTORY)) != 0)
    return false;
  // Through `file`, which cannot lead to a later terminal that has the same number.
  RunHasTerminal(real.substr(kFolder.size())) ? Give(call, path, flags) : call.Fail(ENOENT);
  return true;
}

}  // namespace patchvet::launcher
