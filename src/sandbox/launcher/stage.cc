#include "sandbox/launcher/stage.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>
#include <map>

#include "sandbox/launcher/system.h"
#include "sandbox/launcher/workspace.h"

namespace patchvet::launcher {
namespace {

using Kind = protocol::Mount::Kind;

constexpr unsigned long kPlain = MS_NOSUID | MS_NODEV;

bool HasHostSource(Kind kind) {
  return kind == Kind::kSystem || kind == Kind::kReadOnly || kind == Kind::kDevice ||
         kind == Kind::kImage || kind == Kind::kThrowAway;
}

// A user namespace can be made only with a process in it, which may then go.
UniqueFd NamespaceFor(const IdMap& map) {
  Pipe lifeline;
  const pid_t holder = Clone(CLONE_NEWUSER, "create a user namespace");
  if (holder == 0) {
    lifeline.writer.Reset();
    char ignored = 0;
    _exit(static_cast<int>(read(lifeline.reader.get(), &ignored, 1)));
  }
  const std::string folder = "/proc/" + std::to_string(holder);
  WriteIdMap(folder, map, /*deny_setgroups=*/false);
  UniqueFd user_namespace = Open(folder + "/ns/user", O_RDONLY);
  lifeline.writer.Reset();
  waitpid(holder, nullptr, 0);
  return user_namespace;
}

bool IsPerSandbox(Kind kind) { return kind >= Kind::kScratch; }

// Whether `mount` lies in a folder that each sandbox gets afresh.
bool IsLate(const protocol::LauncherPlan& plan, const protocol::Mount& mount) {
  return std::ranges::any_of(plan.mounts, [&](const protocol::Mount& other) {
    return IsPerSandbox(other.kind) && mount.target.starts_with(other.target + "/");
  });
}

std::string LateSource(size_t index) { return "/late/" + std::to_string(index); }

void MountNew(const char* type, const std::string& target, unsigned long flags,
              const std::string& options) {
  MakeFolders(target);
  Check(mount(type, target.c_str(), type, flags, options.c_str()), std::string("mount ") + type);
}

void Bind(const std::string& source, const std::string& target) {
  Check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "bind", target);
}

void MakeMountPoint(const std::string& target, int source) {
  struct stat info{};
  Check(fstat(source, &info), "inspect the source of", target);
  if (S_ISDIR(info.st_mode)) return MakeFolders(target);
  MakeParents(target);
  Open(target, O_RDONLY | O_CREAT, 0644);
}

void Attach(const UniqueFd& mounts, const std::string& target) {
  MakeMountPoint(target, mounts.get());
  Check(AttachMounts(mounts.get(), target), "attach", target);
}

void Create(const protocol::Mount& mount, const std::string& target) {
  MakeParents(target);
  if (mount.kind == Kind::kSymlink) {
    Check(symlink(mount.source.c_str(), target.c_str()), "create the link", mount.target);
  } else {
    WriteAll(Open(target, O_WRONLY | O_CREAT | O_EXCL, 0644).get(), mount.source, mount.target);
  }
}

void MountOverlay(const std::string& target, const std::string& lower, const std::string& name) {
  const std::string upper = "/scratch/" + name;
  const std::string work = upper + ".work";
  MakeFolders(upper);
  MakeFolders(work);
  // `volatile`, or the unmount would flush the host's whole file system to disk.
  MountNew("overlay", target, kPlain,
           "userxattr,volatile,lowerdir=" + lower + ",upperdir=" + upper + ",workdir=" + work);
}

void MountScratchSpace(const protocol::Build& build) {
  if (!build.disk_folder.empty()) return Bind("/disk/" + build.disk_folder, "/scratch");
  // An empty file costs the kernel about a kibibyte, which `size` does not count.
  const uint64_t files = build.disk_limit / 1024 + 1024;
  MountNew("tmpfs", "/scratch", kPlain,
           "size=" + std::to_string(build.disk_limit) + ",nr_inodes=" + std::to_string(files));
}

void MountForSandbox(const protocol::Mount& mount, size_t index, const protocol::Build& build) {
  const std::string target = "/root" + mount.target;
  switch (mount.kind) {
    case Kind::kScratch: {
      const std::string folder = "/scratch/" + std::to_string(index);
      MakeFolders(folder);
      MakeFolders(target);
      return Bind(folder, target);
    }
    case Kind::kThrowAway:
      return MountOverlay(target, LateSource(index), std::to_string(index));
    case Kind::kWorkspace: {
      if (build.copy_workspace) {
        const std::string copy = std::string("/scratch/") + protocol::kUpperFolder;
        MakeFolders(copy);
        MakeFolders(target);
        CopyLayers(Open("/layers", O_RDONLY | O_DIRECTORY).get(), build.layers, copy, {});
        return Bind(copy, target);
      }
      std::string lower;
      for (const std::string& layer : build.layers) lower += ":/layers/" + layer;
      return MountOverlay(target, lower.empty() ? "/empty" : lower.substr(1),
                          protocol::kUpperFolder);
    }
    case Kind::kProc:
      return MountNew("proc", target, kPlain | MS_NOEXEC, "");
    case Kind::kTerminals:
      return MountNew("devpts", target, MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,mode=0620,max=256");
    case Kind::kFile:
    case Kind::kSymlink:
      return Create(mount, target);
    case Kind::kSystem:
    case Kind::kReadOnly:
    case Kind::kDevice:
    case Kind::kImage:
      MakeMountPoint(target, Open(LateSource(index), O_PATH).get());
      return Bind(LateSource(index), target);
  }
}

// Puts below `root` what all the launcher's sandboxes share, unless it is there already.
void PlaceShared(const protocol::LauncherPlan& plan, const HostPaths& paths,
                 const std::string& root, bool attach) {
  const bool files_exist = attach && plan.mounts[0].kind == Kind::kImage;
  for (size_t i = 0; i < plan.mounts.size(); ++i) {
    const protocol::Mount& mount = plan.mounts[i];
    if (mount.kind == Kind::kImage) continue;
    const bool late = IsLate(plan, mount);
    const bool shared = !late && !IsPerSandbox(mount.kind);
    const std::string target = root + mount.target;
    if (paths.mounts[i] && attach) {
      Attach(paths.mounts[i], shared ? target : LateSource(i));
    } else if (paths.mounts[i] && shared) {
      MakeMountPoint(target, paths.mounts[i].get());
    } else if (shared && !files_exist) {
      Create(mount, target);
    }
    if (!late && !shared) MakeFolders(target);
  }
}

}  // namespace

void CaptureAsRoot(const protocol::LauncherPlan& plan, HostPaths& paths) {
  std::map<std::pair<uid_t, gid_t>, UniqueFd> by_owner;
  for (size_t i = 0; i < plan.mounts.size(); ++i) {
    const protocol::Mount& mount = plan.mounts[i];
    if (!HasHostSource(mount.kind) || mount.kind == Kind::kSystem || mount.kind == Kind::kDevice)
      continue;
    paths.mounts[i] = CopyMounts(mount.source);
    struct stat info{};
    if (!paths.mounts[i] || fstat(paths.mounts[i].get(), &info) != 0) continue;
    UniqueFd& mapping = by_owner[{info.st_uid, info.st_gid}];
    if (!mapping) mapping = NamespaceFor({info.st_uid, plan.uid, info.st_gid, plan.gid});
    // Where this fails, the sandbox has the rights that any user has, which mostly suffice.
    SetMountAttributes(paths.mounts[i].get(), kMountIdMapped, mapping.get());
  }
  paths.layers = CopyMounts(plan.layer_folder);
  paths.scratch = CopyMounts(plan.scratch_folder);
}

void CaptureTheRest(const protocol::LauncherPlan& plan, HostPaths& paths) {
  const auto capture = [](UniqueFd& mounts, const std::string& source, uint64_t attributes) {
    if (!mounts) mounts = CopyMounts(source);
    Check(mounts.get(), "mount", source);
    Check(SetMountAttributes(mounts.get(), attributes | kMountNoSetuid), "restrict", source);
  };
  for (size_t i = 0; i < plan.mounts.size(); ++i) {
    const protocol::Mount& mount = plan.mounts[i];
    if (!HasHostSource(mount.kind)) continue;
    capture(paths.mounts[i], mount.source,
            kMountReadOnly | (mount.kind == Kind::kDevice ? 0 : kMountNoDevices));
  }
  capture(paths.layers, plan.layer_folder, kMountReadOnly | kMountNoDevices);
  capture(paths.scratch, plan.scratch_folder, kMountNoDevices);
}

protocol::LauncherReady BuildStage(const protocol::LauncherPlan& plan, const HostPaths& paths) {
  // Any folder that surely exists would do. The new root comes first, so that no symlink among
  // the mounts can lead back to the host.
  MountNew("tmpfs", "/tmp", kPlain, "mode=0755");
  MountNew("proc", "/tmp/proc", kPlain | MS_NOEXEC, "");
  EnterRoot("/tmp");

  for (const char* folder : {"/root", "/scratch", "/empty"}) MakeFolders(folder);
  Attach(paths.layers, "/layers");
  Attach(paths.scratch, "/disk");
  if (plan.mounts[0].kind == Kind::kImage) {
    // An image is read-only, so the files and mount points go in a layer above it. Their folders
    // also hide any link of the image that would lead a mount elsewhere.
    PlaceShared(plan, paths, "/own", /*attach=*/false);
    Attach(paths.mounts[0], "/image");
    MountNew("overlay", "/root", kPlain | MS_RDONLY, "userxattr,lowerdir=/own:/image");
  }
  PlaceShared(plan, paths, "/root", /*attach=*/true);

  // An overlay marks a removed folder by an attribute, which tmpfs holds only from Linux 6.6 on.
  // Before that, it mounts well and fails at the first rmdir.
  const bool holds_attributes = setxattr("/empty", "user.patchvet", "y", 1, 0) == 0;
  Check(mount(nullptr, "/", nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kPlain, nullptr),
        "make the root read-only");
  return {.tmpfs_holds_overlay = holds_attributes};
}

UniqueFd EnterSandboxRoot(const protocol::LauncherPlan& plan, const protocol::Build& build) {
  MountScratchSpace(build);
  UniqueFd scratch = Open("/scratch", O_RDONLY | O_DIRECTORY);
  Bind("/root", "/root");  // Only a mount can become the root.
  for (size_t i = 0; i < plan.mounts.size(); ++i) {
    const protocol::Mount& mount = plan.mounts[i];
    if (IsPerSandbox(mount.kind) || IsLate(plan, mount)) MountForSandbox(mount, i, build);
  }
  EnterRoot("/root");
  return scratch;
}

}  // namespace patchvet::launcher
