#include "sandbox/launcher/host_paths.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <map>

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using Kind = protocol::Mount::Kind;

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

}  // namespace patchvet::launcher
