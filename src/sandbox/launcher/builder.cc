#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox/launcher/filter.h"
#include "sandbox/launcher/process_level.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/stage.h"
#include "sandbox/launcher/system.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using protocol::kInnerId;
using protocol::kLauncherSocket;
using Role = protocol::Build::Role;

void BecomeTheSandboxUser() {
  Check(setgroups(0, nullptr), "leave root's groups");
  Check(setresgid(kInnerId, kInnerId, kInnerId), "change the group");
  Check(setresuid(kInnerId, kInnerId, kInnerId), "change the user");
}

void StartInit(InitConfig config, wire::Packet packet) {
  config.build = packet.As<protocol::Build>().value();
  auto next = std::make_move_iterator(packet.fds.begin());
  config.socket = *next++;
  if (config.build.role != Role::kCommand) config.channel = *next++;
  config.cgroups.assign(next, std::make_move_iterator(packet.fds.end()));

  // The fork server stays in the launcher's user and PID namespaces, because a process can join
  // only those that are below its own.
  const int namespaces = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
                         CLONE_NEWCGROUP |
                         (config.build.role == Role::kServer ? 0 : CLONE_NEWUSER | CLONE_NEWPID);
  try {
    if ((config.process_level() ? Clone(0, "start the sandbox")
                                : Clone(namespaces, "create the sandbox's namespaces")) != 0)
      return;
  } catch (const StepFailed& failure) {
    wire::Send(config.socket.get(), protocol::Failed{failure.step, failure.error});
    return;
  }
  close(kLauncherSocket);
  RunAndExit(config.socket.get(), [&] { RunInit(config); });
}

protocol::LauncherReady EnterNamespaces(const protocol::LauncherPlan& plan, HostPaths paths,
                                        bool as_root) {
  Check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach the host's mounts");
  // Before the change of user, who may not pass through the caller's home.
  CaptureTheRest(plan, paths);
  if (as_root) BecomeTheSandboxUser();
  return BuildStage(plan, paths);
}

// Without a PID namespace, an init that is killed leaves its run unwatched. Ending the launcher
// makes the watchdog end that too.
void ReapInits(int /*signal*/) {
  const int error = errno;
  for (int status = 0; waitpid(-1, &status, WNOHANG) > 0;) {
    if (WIFSIGNALED(status)) _exit(1);
  }
  errno = error;
}

}  // namespace

void RunBuilder(const protocol::LauncherPlan& plan, HostPaths paths, bool as_root) {
  prctl(PR_SET_NAME, "patchvet-build");
  close(protocol::kHostPidfd);
  const bool audited = CanListen();
  protocol::LauncherReady ready;
  UniqueFd layer_folder;
  if (plan.landlock == 0) {
    ready = EnterNamespaces(plan, std::move(paths), as_root);
    signal(SIGCHLD, SIG_IGN);  // The kernel then reaps for us.
  } else {
    if (!audited) throw StepFailed("supervise system calls under another supervisor", EBUSY);
    layer_folder = Open(plan.layer_folder, O_RDONLY | O_DIRECTORY);
    LeaveTheHostsRights(plan);
    signal(SIGCHLD, ReapInits);
  }
  // After the change of user, which clears this. The watchdog has one thread, so it is reliable.
  Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the launcher to its watchdog");
  Check(prctl(PR_SET_DUMPABLE, 0), "shield the launcher");

  ready.audited = audited;
  wire::Send(kLauncherSocket, ready);
  while (std::optional<wire::Packet> packet = wire::Receive(kLauncherSocket)) {
    StartInit({.plan = plan, .audited = audited, .layer_folder = layer_folder.get()},
              *std::move(packet));
  }
}

}  // namespace patchvet::launcher
