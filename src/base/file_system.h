// Files and folders of the host.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace patchvet {

inline constexpr size_t kNoSizeLimit = std::numeric_limits<size_t>::max();

// Reads to the end. ResourceExhausted as soon as there is more than `limit`.
absl::StatusOr<std::string> ReadAll(int fd, size_t limit = kNoSizeLimit);
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit = kNoSizeLimit);
absl::StatusOr<std::string> ReadFileAt(int folder, const std::string& path,
                                       size_t limit = kNoSizeLimit);

absl::Status WriteAll(int fd, std::string_view bytes);
absl::Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode = 0644);

// For source code, output or hidden tests: only the owner may read it, even if it was there before.
absl::Status WritePrivateFile(const std::string& path, std::string_view bytes);
// Closes `fd` to other users if it is an empty file, such as one that a shell has just made for
// standard output. A log that holds other text already, a pipe and a terminal stay as they are.
void MakePrivateIfEmpty(int fd);

// Opens `path` below `folder` through no symlink, for folders that untrusted code has written.
absl::StatusOr<UniqueFd> OpenBeneath(int folder, const std::string& path, int flags,
                                     mode_t mode = 0);

// An anonymous file that holds `bytes`, positioned at its start and sealed against change.
absl::StatusOr<UniqueFd> SealedMemoryFile(const char* name, std::string_view bytes,
                                          bool executable = false);

absl::Status MakeFolders(const std::string& path, mode_t mode = 0755);

// Removes `path` and all below it, read-only folders too. A missing path is no error.
absl::Status RemoveTree(const std::string& path);

// The names in a folder, sorted. Empty if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path, int relative_to = AT_FDCWD);
// For where a folder that cannot be read must not pass for an empty one.
absl::StatusOr<std::vector<std::string>> ListOpenFolder(int folder);

// The absolute path, with every symlink resolved.
absl::StatusOr<std::string> RealPath(const std::string& path);
absl::StatusOr<std::string> ReadLink(const std::string& path, int relative_to = AT_FDCWD);

// These follow symlinks.
bool Exists(const std::string& path);
bool IsFolder(const std::string& path);
bool IsExecutableFile(const std::string& path);

// A variable of the host's environment; empty if it is not set.
std::string HostVariable(const char* name);

// $PATCHVET_HOME; or else Patchvet's folder in the XDG folder that `variable` names, whose default
// is `in_home`. Empty if the user has no home.
std::string UserFolder(const char* variable, std::string_view in_home);

}  // namespace patchvet
