// The launcher's first process. It stays outside the namespaces, with the host's rights, so that
// it can still remove cgroups and scratch folders after the host was killed.
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/posix.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/system.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using protocol::kHostPidfd;
using protocol::kLauncherSocket;

// The same for every run, whatever the host has set for itself.
void SetInheritedLimits() {
  LowerLimit(RLIMIT_CORE, 1);  // Unlike 0, this also stops a dump to the host's crash handler.
  LowerLimit(RLIMIT_NOFILE, 16384);
  umask(022);
}

pid_t StartBuilder(const protocol::LauncherPlan& plan) {
  const bool as_root = plan.uid != geteuid();
  if (plan.landlock != 0) {
    Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    const pid_t builder = Clone(0, "start the launcher");
    if (builder == 0) RunAndExit(kLauncherSocket, [&] { RunBuilder(plan, {}, as_root); });
    return builder;
  }
  HostPaths paths{.mounts = std::vector<UniqueFd>(plan.mounts.size())};
  if (as_root) CaptureAsRoot(plan, paths);

  Pipe mapped;
  const pid_t builder =
      Clone(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID, "create a user namespace");
  if (builder == 0) {
    RunAndExit(kLauncherSocket, [&] {
      mapped.writer.Reset();
      char go = 0;
      if (read(mapped.reader.get(), &go, 1) != 1) return;
      mapped.reader.Reset();
      RunBuilder(plan, std::move(paths), as_root);
    });
  }
  WriteIdMap("/proc/" + std::to_string(builder),
             {protocol::kInnerId, plan.uid, protocol::kInnerId, plan.gid}, !as_root);
  WriteAll(mapped.writer.get(), "y", "to the builder");
  return builder;
}

void RemoveLeftovers(const protocol::LauncherPlan& plan) {
  const auto for_each_of_ours = [&](const std::string& path, auto remove) {
    const UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY));
    for (const std::string& name : NamesIn(folder.get())) {
      // At the process level, other users can make entries there too.
      struct stat info{};
      if (name.starts_with(plan.name_prefix) &&
          fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 &&
          (info.st_uid == plan.uid || info.st_uid == geteuid())) {
        remove(folder.get(), name);
      }
    }
  };
  for (const std::string& parent : plan.cgroup_parents) {
    for_each_of_ours(parent, [](int folder, const std::string& name) {
      unlinkat(folder, name.c_str(), AT_REMOVEDIR);
    });
  }
  for_each_of_ours(plan.scratch_folder, RemoveTreeAt);
}

// At the process level, each init has its run's System V objects to remove.
void WaitForInits() {
  constexpr int kMostMilliseconds = 200;
  for (int waited = 0; waited < kMostMilliseconds; ++waited) {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    if (ended < 0) return;
    usleep(1000);
  }
}

void RunWatchdog() {
  prctl(PR_SET_NAME, "patchvet-watch");
  const std::optional<wire::Packet> packet = wire::Receive(kLauncherSocket);
  if (!packet) return;
  const protocol::LauncherPlan plan = packet->As<protocol::LauncherPlan>().value();
  Check(chdir("/"), "leave the host's folder");
  SetInheritedLimits();
  const pid_t builder = StartBuilder(plan);

  // The pidfd matters when a fork of the host keeps the socket open.
  const UniqueFd builder_pidfd = OpenPidfd(builder);
  std::array<pollfd, 3> watched = {{{.fd = kLauncherSocket, .events = POLLRDHUP},
                                    {.fd = kHostPidfd, .events = POLLIN},
                                    {.fd = builder_pidfd.get(), .events = POLLIN}}};
  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
  // With namespaces, the builder is PID 1 above every sandbox, and they go with it.
  kill(builder, SIGKILL);
  waitpid(builder, nullptr, 0);
  if (plan.landlock != 0) WaitForInits();
  EndDescendants();
  RemoveLeftovers(plan);
}

}  // namespace
}  // namespace patchvet::launcher

int main() {
  patchvet::launcher::RunAndExit(patchvet::protocol::kLauncherSocket,
                                 patchvet::launcher::RunWatchdog);
}
