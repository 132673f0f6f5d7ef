// Runs untrusted commands in isolation, with no daemon and no root.
// docs/security.md says what this does and does not protect against.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "patchvet/files.h"
#include "patchvet/v1/run.pb.h"

namespace patchvet {

inline constexpr std::string_view kSandboxHome = "/run/patchvet/home";
// Holds HostView::programs.
inline constexpr std::string_view kSandboxProgramFolder = "/run/patchvet/bin";
inline constexpr std::string_view kSandboxPath = "/run/patchvet/bin:/usr/local/bin:/usr/bin:/bin";
// Read-only: holds HostView::files.
inline constexpr std::string_view kSandboxLibraryFolder = "/run/patchvet/lib";
// Writable, and thrown away with the run.
inline constexpr std::string_view kSandboxRunFolder = "/run/patchvet/run";
// A named pipe that leads to WaitOptions::on_report.
inline constexpr std::string_view kSandboxReportPipe = "/run/patchvet/run/report";

// Each limit covers a command and all its descendants together.
struct Limits {
  std::chrono::milliseconds wall = std::chrono::minutes(10);
  std::optional<std::chrono::milliseconds> cpu;
  uint64_t memory = uint64_t{4} << 30;  // Resident bytes, not address space.
  // Bytes written. Files are held in memory, and count toward that limit too, unless this limit
  // is the greater one. Default: the same as `memory`.
  std::optional<uint64_t> disk;
  uint32_t processes = 2048;  // Threads count.
  uint64_t output = 1 << 20;  // Bytes kept of each stream.
};

// What every run of a Sandbox sees, beside /usr and a minimal /etc. All paths are absolute, and
// are the same inside as outside.
struct HostView {
  std::string workspace;  // Where Policy::layers appear. It need not exist on the host.
  std::vector<std::string> read_only;
  std::vector<std::string> throw_away;       // Folders that a run may write to, for itself alone.
  std::map<std::string, std::string> files;  // By name, in kSandboxLibraryFolder.
  std::map<std::string, std::string> programs;  // Links to put on the PATH: name and target.
  // A folder whose content takes the place of the host's /usr and /etc. It needs namespaces.
  std::string rootfs;
  // For runs that may reach a host, beside the usual proxy variables. In these "NAME=value",
  // {port} is the proxy's port on 127.0.0.1 and {bundle} the file of trusted authorities.
  std::vector<std::string> proxy_env;
  // More variables like CURL_CA_BUNDLE. What they name on the host is trusted in those runs too.
  std::vector<std::string> certificate_variables;

  auto operator<=>(const HostView&) const = default;
};

struct SandboxOptions {
  // Holds the layers, which belong to Sandbox::Owner() and never change once used.
  std::string layer_folder;
  // For runs whose files go to disk. Empty whenever no run is under way.
  std::string scratch_folder;
  // A delegated cgroup v2 folder. Default: the process's own cgroups, if it may write there.
  std::string cgroup;
  // False enforces limits as on a host where cgroups cannot be made.
  bool use_cgroups = true;
  // How many sandboxes to build ahead, for each policy that was used lately.
  int spares = 2;
  // True isolates as on a host that forbids namespaces.
  bool process_level = false;
  // A file to append each run's violations and connections to. Empty: none.
  std::string audit_log;
};

struct Policy {
  std::vector<std::string> layers;  // Folders in the layer folder, topmost first.
  Limits limits;
  std::vector<std::string> allow_hosts;  // "HOST:PORT".
  bool no_exec = false;                  // The command may start no other program.
  bool copy_workspace = false;           // Slower than an overlay, but folders can be renamed.
  // A system call aimed at the sandbox itself ends the run, unless its name is here, or "*" is.
  // It is then only denied.
  std::vector<std::string> tolerated_escapes;
  bool build_ahead = true;  // False where no later run will have the same layers.
};

// Whether a violation is a limit that was reached, and not a denial.
bool IsLimit(const v1::Violation& violation);

// A file to put in place before the command starts. It gets the current time.
struct FileWrite {
  std::string path;            // Absolute. It may not lead through a symlink.
  const File* file = nullptr;  // Null removes the file or folder.
};

struct Command {
  std::vector<std::string> argv;
  // "NAME=value", on top of PATH, HOME, USER and LANG. Nothing of the host's is inherited.
  std::vector<std::string> env;
  std::string folder;  // Default: the workspace.
  std::string input;
  std::vector<FileWrite> writes;
  // Have the fork server make the process, and hand it `argv`, in place of exec.
  bool forked = false;
  // A socket to be standard input and output, for a program that the host talks to.
  int console = -1;
};

struct WaitOptions {
  std::stop_token stop;
  std::function<void(std::string_view bytes)> on_report;
  // All of the output, as it comes. `stream` is 1 for standard output and 2 for errors.
  std::function<void(int stream, std::string_view bytes)> on_output;
  // A descriptor to pass on as standard input, after Command::input.
  int more_input = -1;
};

// One command and all its descendants. None of them outlives this object, or the host process.
class SandboxedProcess {
 public:
  SandboxedProcess(SandboxedProcess&&) noexcept;
  SandboxedProcess& operator=(SandboxedProcess&&) = delete;
  ~SandboxedProcess();

  // Enforces the limits of time until the command ends; call it once. A crash or an exceeded
  // limit is a result. An error means that the sandbox broke, and says nothing about the command.
  absl::StatusOr<v1::RunResult> Wait(const WaitOptions& options = {});

  // After Wait: a descriptor, which stays ours, of a folder with what the run wrote to the
  // workspace, as an overlay's upper layer has it. Its content is untrusted.
  int WrittenFolder() const;

 private:
  friend class Sandbox;
  struct State;
  explicit SandboxedProcess(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Makes single-use sandboxes that share one view of the host. Safe to use from several threads.
class Sandbox {
 public:
  struct User {
    uint32_t uid = 0;
    uint32_t gid = 0;
  };

  // Who sandboxed code is to the host: the calling user, or under root one who owns nothing else.
  static absl::StatusOr<User> Owner();

  // Fails, and says what to change, if this host cannot isolate.
  static absl::StatusOr<std::unique_ptr<Sandbox>> Create(const HostView& view,
                                                         const SandboxOptions& options);
  ~Sandbox();

  // Fails, having run nothing, if this host cannot enforce `policy`.
  absl::StatusOr<SandboxedProcess> Start(const Policy& policy, const Command& command);

  // Starts the Python program that makes `forked` commands, itself confined. It loads what it
  // likes and calls `serve` of the module `patchvet_fork`, which is in kSandboxLibraryFolder.
  // Returns the greeting that it gave to `serve`. A Sandbox has one fork server at most.
  absl::StatusOr<std::string> StartForkServer(const Policy& policy, const Command& command,
                                              const std::stop_token& stop);

  // False at the process level. Nothing can be mounted there, so each run has its workspace and
  // the kSandbox folders at paths of its own, to which the usual ones lead. They are translated in
  // a Command, in output and in reports, but not in the files that a run leaves. There is no fork
  // server.
  bool HasNamespaces() const;

  // Why this host allows no namespaces, and what to change. OK if it does, or was not asked.
  const absl::Status& NamespaceRefusal() const;

  // False once the launcher has been killed from outside.
  bool Alive() const;

 private:
  struct State;
  explicit Sandbox(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace patchvet
