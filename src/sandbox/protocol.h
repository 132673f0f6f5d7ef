// What the library and the launcher say to each other.
//
//   host ── watchdog          keeps the host's rights; cleans up when the host goes
//             └─ builder      holds the host view, and makes an init for each run
//                  └─ init    builds one sandbox, writes the patch, answers denied calls, reaps
//                       └─ the command's process, forked ahead by init or by the fork server
//
// With namespaces, the builder is PID 1 of the launcher and init is PID 1 of its sandbox. At the
// process level, the watchdog and init are subreapers, which end their descendants themselves, and
// init traces the run.
//
// On the launcher's socket: LauncherPlan ->, <- LauncherReady or Failed, Build -> for each sandbox.
// On a sandbox's socket: <- Ready or Failed, Launch ->, <- Denial..., Memory both ways, and last
// <- Exited or Failed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/posix.h"

namespace patchvet::protocol {

inline constexpr int kLauncherSocket = 3;
inline constexpr int kHostPidfd = 4;

// The user and group that sandboxed code is to itself.
inline constexpr uint32_t kInnerId = 1000;

// Within a sandbox's scratch space.
inline constexpr const char* kUpperFolder = "upper";
// Where the kSandbox folders are.
inline constexpr const char* kOwnFolder = "/run/patchvet";

struct Mount {
  enum class Kind : uint8_t {
    // Made once, for all the launcher's sandboxes.
    kSystem,    // `source`, read-only, with the rights that any user has.
    kReadOnly,  // `source`, read-only, with the rights of its owner.
    kDevice,
    kImage,    // `source` lies under all the rest. If there is one, it is the first.
    kFile,     // `source` is the content.
    kSymlink,  // `source` is the target.
    // Made for each sandbox.
    kScratch,
    kThrowAway,  // `source` under an overlay.
    kWorkspace,
    kProc,
    kTerminals,
  };

  Kind kind = Kind::kSystem;
  std::string target;
  std::string source;

  void Fields(auto& visit) { visit(kind, target, source); }
};

struct LauncherPlan {
  static constexpr char kType = 'P';

  uint32_t uid = 0;  // The sandbox's user on the host.
  uint32_t gid = 0;
  std::vector<Mount> mounts;  // A folder comes before all that is in it.
  std::string layer_folder;
  std::string scratch_folder;
  std::string report_pipe;
  std::vector<std::string> cgroup_parents;
  std::string name_prefix;  // Of the launcher's cgroups and scratch folders.
  std::string workspace;
  std::string filter;  // With marks: see filter_marks.h.
  std::vector<int32_t> forbidden_calls;
  // Not 0 at the process level, where `scratch_folder` holds each run's own paths.
  uint32_t landlock = 0;
  std::string process_filter;
  // Globs of names. Of files that hold absolute paths, which are translated when they are copied;
  std::vector<std::string> files_with_paths;
  // and within a throw-away folder, of caches, which are left out, and of folders of packages.
  std::vector<std::string> cache_entries;
  std::vector<std::string> package_groups;

  void Fields(auto& visit) {
    visit(uid, gid, mounts, layer_folder, scratch_folder, report_pipe, cgroup_parents, name_prefix,
          workspace, filter, forbidden_calls, landlock, process_filter, files_with_paths,
          cache_entries, package_groups);
  }
};

struct LauncherReady {
  static constexpr char kType = 'C';

  bool tmpfs_holds_overlay = false;
  bool audited = false;

  void Fields(auto& visit) { visit(tmpfs_holds_overlay, audited); }
};

// Descriptors: the sandbox's socket; then a channel, unless the role is kCommand; then the
// cgroup files to join.
struct Build {
  static constexpr char kType = 'B';

  enum class Role : uint8_t {
    kCommand,
    kConsole,  // The channel is the command's standard input and output.
    kServer,   // The channel is the fork server's descriptor 3.
    kForked,   // The channel leads to the fork server.
  };

  Role role = Role::kCommand;
  std::vector<std::string> layers;
  std::string disk_folder;  // Within the scratch folder. Empty: use a tmpfs.
  uint64_t disk_limit = 0;
  uint32_t process_rlimit = 0;  // 0: a cgroup sees to it.
  bool copy_workspace = false;
  bool no_exec = false;
  bool proxy = false;
  std::vector<uint16_t> forwarded_ports;

  bool operator==(const Build&) const = default;

  void Fields(auto& visit) {
    visit(role, layers, disk_folder, disk_limit, process_rlimit, copy_workspace, no_exec, proxy,
          forwarded_ports);
  }
};

// With a proxy, its listener and one for each forwarded port follow these descriptors.
struct Ready {
  static constexpr char kType = 'R';

  enum Descriptor : uint8_t {
    kInitPidfd,
    kProc,
    kScratch,
    kInput,
    kInputReader,  // Kept open by the host, so that writing never raises SIGPIPE.
    kOutput,
    kErrors,
    kReport,
    kDescriptorCount,
  };

  int32_t init_pid = 0;  // As kProc has it.
  uint64_t files = 0;    // In kScratch, if that is on disk.

  void Fields(auto& visit) { visit(init_pid, files); }
};

// For Ready::files. An overlay's work folder is closed to some, and counts as one.
inline uint64_t CountFiles(int parent, const std::string& name = ".") {
  const UniqueFd folder = OpenFolderAt(parent, name, O_NOFOLLOW);
  uint64_t count = 1;
  if (!folder) return count;
  for (const std::string& inner : NamesIn(folder.get()))
    count += name == "." && inner.ends_with(".work") ? 1 : CountFiles(folder.get(), inner);
  return count;
}

struct Write {
  std::string path;
  uint32_t mode = 0;  // As in stat. 0 removes the path.
  std::string content;

  void Fields(auto& visit) { visit(path, mode, content); }
};

struct Launch {
  static constexpr char kType = 'L';

  std::vector<Write> writes;
  // For the command, each ended by NUL: the folder, the number of arguments, the arguments and the
  // environment.
  std::string command;

  int64_t wall_milliseconds = 0;  // 0: no limit.

  // Escapes that are only denied, and do not end the run.
  bool tolerate_all = false;
  std::vector<int32_t> tolerated_calls;

  void Fields(auto& visit) {
    visit(writes, command, wall_milliseconds, tolerate_all, tolerated_calls);
  }
};

// Sent the first time that it happens, since the host may end the run before Exited.
struct Denial {
  static constexpr char kType = 'D';

  enum class Kind : uint8_t { kSyscall, kEscape, kExec, kConnection, kLookup };

  Kind kind = Kind::kSyscall;
  int32_t call = 0;
  std::string subject;  // Untrusted. Empty for the first two kinds.
  uint32_t count = 1;
  bool fatal = false;

  void Fields(auto& visit) { visit(kind, call, subject, count, fatal); }
};

struct Resident {
  std::string entry;  // In /proc.
  uint64_t bytes = 0;

  void Fields(auto& visit) { visit(entry, bytes); }
};

// Root in a container may not read the page tables of another user's processes, but init may. It
// adds their share to `bytes`, and sends this back.
struct Memory {
  static constexpr char kType = 'M';

  uint64_t bytes = 0;
  std::vector<Resident> uncounted;

  void Fields(auto& visit) { visit(bytes, uncounted); }
};

// Sent once every process of the run has gone.
struct Exited {
  static constexpr char kType = 'E';

  int32_t wait_status = 0;
  bool timed_out = false;
  double cpu_seconds = 0;
  uint64_t largest_process_bytes = 0;

  std::vector<Denial> denials;

  void Fields(auto& visit) {
    visit(wait_status, timed_out, cpu_seconds, largest_process_bytes, denials);
  }
};

struct Failed {
  static constexpr char kType = 'F';

  std::string step;
  int32_t error = 0;

  void Fields(auto& visit) { visit(step, error); }
};

// The packets that a fork server sends and takes. Their payloads are plain text and bytes.
inline constexpr char kGreeting = 'G';      // Server to host.
inline constexpr char kFork = 'K';          // Init to server.
inline constexpr char kCommandReady = 'Y';  // Command to init: its pid, or what went wrong.

}  // namespace patchvet::protocol
