#include "sandbox/launcher/system.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include <climits>

#include "sandbox/process_tree.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {

void RunAndExit(int socket, const std::function<void()>& work) {
  try {
    work();
    _exit(0);
  } catch (const StepFailed& failure) {
    wire::Send(socket, protocol::Failed{failure.step, failure.error});
  } catch (const std::exception& failure) {
    wire::Send(socket, protocol::Failed{std::string("go on after ") + failure.what(), EIO});
  }
  _exit(1);
}

pid_t Clone(int flags, std::string_view step) {
  return static_cast<pid_t>(Check(syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0), step));
}

UniqueFd Open(const std::string& path, int flags, mode_t mode) {
  return UniqueFd(Check(open(path.c_str(), flags | O_CLOEXEC, mode), "open", path));
}

UniqueFd OpenPidfd(pid_t pid) {
  return UniqueFd(static_cast<int>(Check(syscall(SYS_pidfd_open, pid, 0), "open a pidfd")));
}

void WriteAll(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        static_cast<size_t>(Check(write(fd, bytes.data(), bytes.size()), "write", name)));
  }
}

void WriteExisting(const std::string& path, std::string_view text) {
  WriteAll(Open(path, O_WRONLY).get(), text, path);
}

void MakeFolders(const std::string& path) {
  if (mkdir(path.c_str(), 0755) == 0 || errno == EEXIST) return;
  if (errno == ENOENT) MakeFolders(path.substr(0, path.rfind('/')));
  Check(mkdir(path.c_str(), 0755), "create the folder", path);
}

void MakeParents(const std::string& path) {
  if (const size_t slash = path.rfind('/'); slash > 0) MakeFolders(path.substr(0, slash));
}

std::string ReadToEnd(int fd) {
  std::string bytes;
  std::array<char, 8192> chunk;
  for (ssize_t size = 0; (size = read(fd, chunk.data(), chunk.size())) > 0;)
    bytes.append(chunk.data(), static_cast<size_t>(size));
  return bytes;
}

std::string ReadPath(const std::string& path) {
  return ReadToEnd(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

std::string LinkTarget(const std::string& path, int folder) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(folder, path.c_str(), target.data(), target.size());
  return {target.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

std::string PathOfDescriptor(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

uint64_t RandomNumber() {
  uint64_t number = 0;
  Check(getrandom(&number, sizeof number, 0), "get a random number");
  return number;
}

void EndDescendants() {
  const UniqueFd proc = OpenFolderAt(AT_FDCWD, "/proc");
  while (true) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    if (reaped < 0) return;
    for (const ProcessIds& process :
         Descendants(proc.get(), getpid()).value_or(std::vector<ProcessIds>())) {
      // The group too, which catches a process that forks and exits faster than /proc is read.
      if (process.group > 1 && process.group != getpgrp()) kill(-process.group, SIGKILL);
      kill(process.pid, SIGKILL);
    }
    usleep(200);
  }
}

bool KillRestOfNamespace() {
  if (getpid() != 1) return false;
  kill(-1, SIGKILL);
  return true;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  Check(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  reader.Reset(ends[0]);
  writer.Reset(ends[1]);
}

void WriteIdMap(const std::string& proc_folder, const IdMap& map, bool deny_setgroups) {
  const auto line = [](uint32_t inner, uint32_t outer) {
    return std::to_string(inner) + " " + std::to_string(outer) + " 1";
  };
  if (deny_setgroups) WriteExisting(proc_folder + "/setgroups", "deny");
  WriteExisting(proc_folder + "/uid_map", line(map.inner_uid, map.outer_uid));
  WriteExisting(proc_folder + "/gid_map", line(map.inner_gid, map.outer_gid));
}

void EnterRoot(const std::string& folder) {
  Check(chdir(folder.c_str()), "enter", folder);
  // This stacks the old root on the new one, from where it can be unmounted.
  Check(syscall(SYS_pivot_root, ".", "."), "change the root");
  Check(umount2(".", MNT_DETACH), "unmount the old root");
  Check(chdir("/"), "enter the new root");
}

CapabilitySets CapabilityCall(int number, CapabilitySets sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  Check(syscall(number, &header, sets.data()), "switch capabilities");
  return sets;
}

void DropPrivileges(uint32_t kept) {
  // An ordinary user may not shrink the bounding set, which no_new_privs makes moot.
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability, 0, 0, 0) >= 0; ++capability) {
    if ((uint64_t{kept} >> capability & 1) == 0 && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) != 0)
      break;
  }
  CapabilityCall(SYS_capset, {{{kept, kept, kept}}});
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

}  // namespace patchvet::launcher
