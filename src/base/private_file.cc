#include "base/private_file.h"

#include <sys/stat.h>

#include "base/file_system.h"

namespace patchvet {

void MakePrivateIfEmpty(int fd) {
  struct stat info{};
  if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0)
    fchmod(fd, info.st_mode & S_IRWXU);
}

absl::Status WritePrivateFile(const std::string& path, std::string_view bytes) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return ErrnoError("cannot create {}", path);
  MakePrivateIfEmpty(file.get());
  const absl::Status written = WriteAll(file.get(), bytes);
  return written.ok() ? written : Unavailable("{}: {}", path, Message(written));
}

}  // namespace patchvet
