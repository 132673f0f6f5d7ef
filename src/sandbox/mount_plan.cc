#include "sandbox/mount_plan.h"

#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "sandbox/ecosystem_needs.h"
#include "sandbox/network/environment.h"
#include "sandbox/network/proxy.h"
#include "sandbox/path_map.h"

namespace patchvet {
namespace {

using Kind = protocol::Mount::Kind;
using Plan = std::map<std::string, protocol::Mount>;  // By target: a folder sorts before its files.

// What programs read in /etc, and that holds no secret of the host.
constexpr std::string_view kEtcFolders[] = {
    "alternatives", "ssl/certs", "pki/ca-trust", "pki/tls/certs", "fonts", "terminfo", "php", "R"};
constexpr std::string_view kEtcFiles[] = {"ld.so.cache", "localtime",      "timezone",
                                          "mime.types",  "protocols",      "services",
                                          "os-release",  "debian_version", "ssl/openssl.cnf"};

constexpr std::string_view kScratchFolders[] = {"/tmp", "/var/tmp", "/dev/shm", kSandboxHome,
                                                kSandboxRunFolder};

void Add(Plan& plan, Kind kind, std::string_view target, std::string_view source = "") {
  plan[std::string(target)] = {kind, std::string(target), std::string(source)};
}

void AddHostSystem(Plan& plan) {
  Add(plan, Kind::kSystem, "/usr", "/usr");
  for (const char* path : {"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}) {
    if (const auto target = ReadLink(path); target.ok()) {
      Add(plan, Kind::kSymlink, path, *target);
    } else if (IsFolder(path)) {
      Add(plan, Kind::kSystem, path, path);
    }
  }
}

void AddDevicesAndScratch(Plan& plan) {
  for (const char* path :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    if (Exists(path)) Add(plan, Kind::kDevice, path, path);
  }
  Add(plan, Kind::kSymlink, "/dev/fd", "/proc/self/fd");
  Add(plan, Kind::kSymlink, "/dev/stdin", "/proc/self/fd/0");
  Add(plan, Kind::kSymlink, "/dev/stdout", "/proc/self/fd/1");
  Add(plan, Kind::kSymlink, "/dev/stderr", "/proc/self/fd/2");
  Add(plan, Kind::kSymlink, "/dev/ptmx", "pts/ptmx");
  Add(plan, Kind::kTerminals, "/dev/pts");
  Add(plan, Kind::kProc, "/proc");
  for (const std::string_view path : kScratchFolders) {
    Add(plan, Kind::kScratch, path);
  }
}

void AddNames(Plan& plan, Sandbox::User user, std::string_view host) {
  Add(plan, Kind::kFile, "/etc/passwd",
      fmt::format("root:x:0:0:root:/root:/bin/sh\nsandbox:x:{}:{}:sandbox:{}:/bin/sh\n"
                  "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n",
                  user.uid, user.gid, kSandboxHome));
  Add(plan, Kind::kFile, "/etc/group",
      fmt::format("root:x:0:\nsandbox:x:{}:\nnogroup:x:65534:\n", user.gid));
  Add(plan, Kind::kFile, "/etc/hosts",
      fmt::format("127.0.0.1 localhost {}\n::1 localhost\n", host));
  Add(plan, Kind::kFile, "/etc/hostname", fmt::format("{}\n", host));
}

void AddEtc(Plan& plan) {
  AddNames(plan, {protocol::kInnerId, protocol::kInnerId}, "sandbox");
  Add(plan, Kind::kFile, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
  Add(plan, Kind::kFile, "/etc/resolv.conf", "nameserver 127.0.0.1\n");
  Add(plan, Kind::kSymlink, "/etc/mtab", "/proc/self/mounts");
}

absl::Status AddHostEtc(Plan& plan) {
  const EcosystemNeeds& needs = AllEcosystemNeeds();
  // Files are copied, because every mount adds to the cost of every sandbox.
  std::vector<std::string> files = needs.etc_files;
  files.insert(files.end(), std::begin(kEtcFiles), std::end(kEtcFiles));
  for (const std::string& name : files) {
    const std::string path = JoinPath("/etc", name);
    if (access(path.c_str(), R_OK) != 0 || IsFolder(path)) continue;
    ASSIGN_OR_RETURN(const std::string content, ReadFile(path));
    Add(plan, Kind::kFile, path, content);
  }
  std::vector<std::string> folders = needs.etc_folders;
  folders.insert(folders.end(), std::begin(kEtcFolders), std::end(kEtcFolders));
  const UniqueFd etc = OpenFolderAt(AT_FDCWD, "/etc");
  if (!etc) return ErrnoError("cannot list /etc");
  for (const std::string& name : NamesIn(etc.get())) {
    if (MatchesAnyGlob(needs.etc_folders, name)) folders.push_back(name);
  }
  for (const std::string& name : folders) {
    const std::string path = JoinPath("/etc", name);
    if (IsFolder(path)) Add(plan, Kind::kSystem, path, path);
  }
  return absl::OkStatus();
}

// Whether the nearest mount at or above `path` already shows the host's own `path`.
bool ShowsAlready(const Plan& plan, std::string_view path) {
  for (; !path.empty(); path = Parent(path)) {
    if (const auto found = plan.find(std::string(path)); found != plan.end()) {
      const Kind kind = found->second.kind;
      return kind != Kind::kScratch && kind != Kind::kWorkspace && kind != Kind::kFile;
    }
  }
  return false;
}

absl::Status CheckPath(const std::string& path) {
  if (!path.starts_with('/') || path != NormalPath(path) || Contains(path, {"\0", 1})) {
    return InvalidArgument("the sandbox needs a plain absolute path, not `{}`", path);
  }
  if (path == "/" || path == "/dev" || IsWithin(path, "/proc") ||
      IsWithin(kSandboxRunFolder, path)) {
    return InvalidArgument("{} cannot be shown in the sandbox, which needs its own", path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<protocol::Mount>> PlanMounts(const HostView& view) {
  Plan plan;
  AddDevicesAndScratch(plan);
  AddEtc(plan);
  if (view.rootfs.empty()) {
    AddHostSystem(plan);
    RETURN_IF_ERROR(AddHostEtc(plan));
  }
  for (const auto& [name, content] : CertificateFiles(view)) {
    Add(plan, Kind::kFile, JoinPath(kSandboxLibraryFolder, name), content);
  }
  for (const auto& [name, content] : AllEcosystemNeeds().library_files) {
    Add(plan, Kind::kFile, JoinPath(kSandboxLibraryFolder, name), content);
  }
  for (const auto& [name, content] : view.files) {
    Add(plan, Kind::kFile, JoinPath(kSandboxLibraryFolder, name), content);
  }
  for (const auto& [name, target] : view.programs) {
    Add(plan, Kind::kSymlink, JoinPath(kSandboxProgramFolder, name), target);
  }

  RETURN_IF_ERROR(CheckPath(view.workspace));
  Add(plan, Kind::kWorkspace, view.workspace);
  for (const std::string& path : view.throw_away) {
    RETURN_IF_ERROR(CheckPath(path));
    Add(plan, Kind::kThrowAway, path, path);
  }
  std::vector<std::string> read_only = view.read_only;
  std::ranges::sort(read_only);
  for (const std::string& path : read_only) {
    RETURN_IF_ERROR(CheckPath(path));
    if (!Exists(path)) return InvalidArgument("the read-only path {} does not exist", path);
    if (std::ranges::count(kScratchFolders, path) > 0) {
      return InvalidArgument("{} cannot be a read-only path: each run has its own", path);
    }
    if (path == view.workspace || ShowsAlready(plan, path)) continue;
    // The host's folder takes the place of what we would have made in it.
    std::erase_if(plan, [&](const auto& entry) {
      return entry.second.kind < Kind::kScratch && IsWithin(entry.first, path);
    });
    Add(plan, Kind::kReadOnly, path, path);
  }

  std::vector<protocol::Mount> mounts;
  mounts.reserve(plan.size() + 1);
  if (!view.rootfs.empty()) {
    if (!IsFolder(view.rootfs)) return InvalidArgument("the image {} is not a folder", view.rootfs);
    mounts.push_back({Kind::kImage, "/", view.rootfs});
  }
  for (auto& [target, mount] : plan) mounts.push_back(std::move(mount));
  return mounts;
}

void NameUserAndHost(std::vector<protocol::Mount>& mounts, Sandbox::User user) {
  utsname host{};
  uname(&host);
  Plan named;
  AddNames(named, user, host.nodename);
  for (protocol::Mount& mount : mounts) {
    if (mount.kind == Kind::kFile && named.contains(mount.target)) mount = named[mount.target];
  }
}

std::vector<protocol::Mount> LeaveOut(std::vector<protocol::Mount> mounts,
                                      const std::vector<std::string>& hidden) {
  std::vector<protocol::Mount> kept;
  for (size_t i = 0; i < mounts.size(); ++i) {
    const protocol::Mount mount = mounts[i];
    const bool is_shown = mount.kind == Kind::kSystem || mount.kind == Kind::kReadOnly ||
                          mount.kind == Kind::kThrowAway;
    const std::string real = is_shown ? RealPath(mount.source).value_or("") : "";
    const auto holds = [&](const std::string& path) { return IsWithin(path, real); };
    if (real.empty() || std::ranges::none_of(hidden, holds)) {
      kept.push_back(mount);
    } else if (std::ranges::count(hidden, real) == 0) {
      for (const std::string& name : ListFolder(real)) {
        const std::string path = JoinPath(real, name);
        if (!ReadLink(path).ok()) mounts.push_back({mount.kind, path, path});
      }
    }
  }
  return kept;
}

}  // namespace patchvet
