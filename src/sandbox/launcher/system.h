// System calls for the launcher. A failed step throws, and its process reports that and ends.
#pragma once

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/posix.h"
#include "base/unique_fd.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

struct StepFailed : std::exception {
  StepFailed(std::string failed_step, int failed_error)
      : step(std::move(failed_step)), error(failed_error) {}

  std::string step;
  int error;
};

// Returns `result` unless it is negative. `step` and `object` complete "cannot ...".
template <typename T>
T Check(T result, std::string_view step, std::string_view object = "") {
  if (result >= 0) return result;
  const int error = errno;
  throw StepFailed(std::string(step).append(object.empty() ? "" : " ").append(object), error);
}

inline void Require(bool done, std::string_view step, std::string_view object = "") {
  Check(done ? 0 : -1, step, object);
}

// Runs `work` as the rest of this process's life, and sends Failed to `socket` if it throws.
[[noreturn]] void RunAndExit(int socket, const std::function<void()>& work);

// Like fork, into the new namespaces that `flags` names.
pid_t Clone(int flags, std::string_view step);

UniqueFd Open(const std::string& path, int flags, mode_t mode = 0);
UniqueFd OpenPidfd(pid_t pid);
void WriteAll(int fd, std::string_view bytes, std::string_view name);
void WriteExisting(const std::string& path, std::string_view text);
void MakeFolders(const std::string& path);
void MakeParents(const std::string& path);

// These give "" for what cannot be read.
std::string ReadToEnd(int fd);
std::string ReadPath(const std::string& path);
std::string LinkTarget(const std::string& path, int folder = AT_FDCWD);

// The name by which this process reaches what its descriptor `fd` leads to.
std::string PathOfDescriptor(int fd);

uint64_t RandomNumber();

// For a subreaper. Returns once all its descendants are dead and reaped.
void EndDescendants();
// For the first process of a PID namespace: in any other, it does nothing and returns false.
bool KillRestOfNamespace();

void LowerLimit(auto resource, rlim_t value) {
  rlimit limit{};
  Check(getrlimit(resource, &limit), "read a resource limit");
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  Check(setrlimit(resource, &limit), "set a resource limit");
}

struct Pipe {
  Pipe();

  UniqueFd reader;
  UniqueFd writer;
};

// Maps one user and one group into the user namespace of the process whose /proc folder is given.
struct IdMap {
  uint32_t inner_uid, outer_uid, inner_gid, outer_gid;
};
void WriteIdMap(const std::string& proc_folder, const IdMap& map, bool deny_setgroups);

// Makes `folder` the root, and lets go of every mount outside it.
void EnterRoot(const std::string& folder);

// For good: no way to gain capabilities, and none but those in the mask `kept`.
void DropPrivileges(uint32_t kept = 0);

// The kernel's newer mount calls, which glibc wraps only from 2.36 on.

inline constexpr uint64_t kMountReadOnly = 0x1;
inline constexpr uint64_t kMountNoSetuid = 0x2;
inline constexpr uint64_t kMountNoDevices = 0x4;
inline constexpr uint64_t kMountIdMapped = 0x100000;
inline constexpr unsigned kAtRecursive = 0x8000;

// A detached copy of the mounts at and below `path`. Empty on failure.
inline UniqueFd CopyMounts(const std::string& path) {
  constexpr unsigned kClone = 1;
  return UniqueFd(static_cast<int>(
      syscall(SYS_open_tree, AT_FDCWD, path.c_str(), kClone | O_CLOEXEC | kAtRecursive)));
}

// Also makes the mounts private, so that nothing propagates to or from the host.
inline long SetMountAttributes(int mounts, uint64_t attributes, int user_namespace = 0) {
  struct {
    uint64_t set, clear, propagation, user_namespace;
  } request{attributes, 0, MS_PRIVATE, static_cast<uint64_t>(user_namespace)};
  return syscall(SYS_mount_setattr, mounts, "", AT_EMPTY_PATH | kAtRecursive, &request,
                 sizeof request);
}

inline long AttachMounts(int mounts, const std::string& target) {
  constexpr unsigned kFromEmptyPath = 0x4;
  return syscall(SYS_move_mount, mounts, "", AT_FDCWD, target.c_str(), kFromEmptyPath);
}

// Makes `capget` or `capset`, for this thread.
using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;
CapabilitySets CapabilityCall(int number, CapabilitySets sets);

}  // namespace patchvet::launcher
