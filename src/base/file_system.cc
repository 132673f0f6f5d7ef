#include "base/file_system.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <climits>

#include "base/path.h"
#include "base/posix.h"

namespace patchvet {
namespace {

std::vector<std::string> SortedNamesIn(const UniqueFd& folder) {
  std::vector<std::string> names = NamesIn(folder.get());
  std::ranges::sort(names);
  return names;
}

absl::Status WriteWhole(const std::string& path, std::string_view bytes, mode_t mode,
                        bool make_private) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file) return ErrnoError("cannot create {}", path);
  if (make_private) MakePrivateIfEmpty(file.get());
  const absl::Status written = WriteAll(file.get(), bytes);
  return written.ok() ? written : Unavailable("{}: {}", path, Message(written));
}

}  // namespace

absl::StatusOr<std::string> ReadAll(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 32 << 10> chunk;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size()));
    if (count < 0) return ErrnoError("cannot read");
    if (count == 0) return bytes;
    bytes.append(chunk.data(), static_cast<size_t>(count));
    if (bytes.size() > limit) {
      return Error(absl::StatusCode::kResourceExhausted, "larger than {} bytes", limit);
    }
  }
}

absl::StatusOr<std::string> ReadFileAt(int folder, const std::string& path, size_t limit) {
  const UniqueFd file(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return ErrnoError("cannot open {}", path);
  auto bytes = ReadAll(file.get(), limit);
  if (!bytes.ok()) return Error(bytes.status().code(), "{}: {}", path, Message(bytes.status()));
  return bytes;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  return ReadFileAt(AT_FDCWD, path, limit);
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return ErrnoError("cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode) {
  return WriteWhole(path, bytes, mode, /*make_private=*/false);
}

absl::Status WritePrivateFile(const std::string& path, std::string_view bytes) {
  return WriteWhole(path, bytes, 0600, /*make_private=*/true);
}

void MakePrivateIfEmpty(int fd) {
  struct stat info{};
  if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0)
    fchmod(fd, info.st_mode & S_IRWXU);
}

absl::StatusOr<UniqueFd> OpenBeneath(int folder, const std::string& path, int flags, mode_t mode) {
  UniqueFd file = OpenAt2(folder, path, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS, mode);
  if (!file) return ErrnoError("cannot open {}", path);
  return file;
}

absl::StatusOr<UniqueFd> SealedMemoryFile(const char* name, std::string_view bytes,
                                          bool executable) {
  constexpr unsigned kFlags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  constexpr unsigned kExec = 0x10;  // MFD_EXEC, which kernels before 6.3 refuse.
  UniqueFd file(executable ? memfd_create(name, kFlags | kExec) : -1);
  if (!file) file.Reset(memfd_create(name, kFlags));
  if (!file) return ErrnoError("cannot create a memory file");
  RETURN_IF_ERROR(WriteAll(file.get(), bytes));
  constexpr int kSeals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
  if (lseek(file.get(), 0, SEEK_SET) < 0 || fcntl(file.get(), F_ADD_SEALS, kSeals) < 0) {
    return ErrnoError("cannot seal a memory file");
  }
  return file;
}

absl::Status MakeFolders(const std::string& path, mode_t mode) {
  const auto made = [&] {
    return mkdir(path.c_str(), mode) == 0 || (errno == EEXIST && IsFolder(path));
  };
  if (made()) return absl::OkStatus();
  if (errno == ENOENT && !Parent(path).empty()) {
    RETURN_IF_ERROR(MakeFolders(std::string(Parent(path)), mode));
    if (made()) return absl::OkStatus();
  }
  return ErrnoError("cannot create the folder {}", path);
}

absl::Status RemoveTree(const std::string& path) {
  return RemoveTreeAt(AT_FDCWD, path) ? absl::OkStatus() : ErrnoError("cannot remove {}", path);
}

absl::StatusOr<std::vector<std::string>> ListOpenFolder(int folder) {
  const UniqueFd again = OpenFolderAt(folder, ".");
  if (!again) return ErrnoError("cannot list what the run wrote");
  return SortedNamesIn(again);
}

std::vector<std::string> ListFolder(const std::string& path, int relative_to) {
  return SortedNamesIn(OpenFolderAt(relative_to, path));
}

absl::StatusOr<std::string> RealPath(const std::string& path) {
  // realpath makes a call for each part, and most paths hold no link.
  const std::string closed = path + '/';
  const auto holds = [&](const char* part) { return closed.find(part) != std::string::npos; };
  if (path.starts_with('/') && !holds("//") && !holds("/./") && !holds("/../") &&
      path.find('\0') == std::string::npos &&
      OpenAt2(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS)) {
    return path;
  }
  std::array<char, PATH_MAX> resolved;
  if (realpath(path.c_str(), resolved.data()) == nullptr) return ErrnoError("{}", path);
  return std::string(resolved.data());
}

absl::StatusOr<std::string> ReadLink(const std::string& path, int relative_to) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(relative_to, path.c_str(), target.data(), target.size());
  if (size < 0) return ErrnoError("cannot read the link {}", path);
  return std::string(target.data(), static_cast<size_t>(size));
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsFolder(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

bool IsExecutableFile(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && (info.st_mode & 0111) != 0;
}

std::string HostVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set one.
  return value == nullptr ? "" : value;
}

std::string UserFolder(const char* variable, std::string_view in_home) {
  if (std::string own = HostVariable("PATCHVET_HOME"); !own.empty()) return own;
  if (const std::string xdg = HostVariable(variable); xdg.starts_with('/')) {
    return JoinPath(xdg, "patchvet");
  }
  const std::string home = HostVariable("HOME");
  return home.empty() ? "" : JoinPath(JoinPath(home, in_home), "patchvet");
}

}  // namespace patchvet
