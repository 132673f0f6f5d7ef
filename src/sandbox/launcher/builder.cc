#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include <csignal>

#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/stage.h"
#include "sandbox/launcher/system.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using protocol::kCellSocket;
using protocol::kInnerId;
using Role = protocol::Build::Role;

void BecomeTheSandboxUser() {
  Check(setgroups(0, nullptr), "leave root's groups");
  Check(setresgid(kInnerId, kInnerId, kInnerId), "change the group");
  Check(setresuid(kInnerId, kInnerId, kInnerId), "change the user");
}

void StartInit(const protocol::CellPlan& plan, wire::Packet packet) {
  const protocol::Build build = packet.As<protocol::Build>().value();
  auto next = std::make_move_iterator(packet.fds.begin());
  BuildDescriptors fds{.socket = *next++};
  if (build.role != Role::kCommand) fds.channel = *next++;
  fds.cgroups.assign(next, std::make_move_iterator(packet.fds.end()));

  // The fork server stays in the cell's user and PID namespaces, because a process can join only
  // those that are below its own.
  const int flags = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |
                    (build.role == Role::kServer ? 0 : CLONE_NEWUSER | CLONE_NEWPID);
  try {
    if (Clone(flags, "create the sandbox's namespaces") != 0) return;
  } catch (const StepFailed& failure) {
    wire::Send(fds.socket.get(), protocol::Failed{failure.step, failure.error});
    return;
  }
  close(kCellSocket);
  RunAndExit(fds.socket.get(), [&] { RunInit(plan, build, fds); });
}

}  // namespace

void RunBuilder(const protocol::CellPlan& plan, HostPaths paths, bool as_root) {
  prctl(PR_SET_NAME, "patchvet-cell");
  close(protocol::kHostPidfd);
  Check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach the host's mounts");
  // Before the change of user, who may not pass through the caller's home.
  CaptureTheRest(plan, paths);
  if (as_root) BecomeTheSandboxUser();
  // After it, since it clears this. The warden has one thread, so the signal is reliable.
  Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the cell to its warden");
  Check(prctl(PR_SET_DUMPABLE, 0), "shield the cell");
  const protocol::CellReady ready = BuildStage(plan, paths);
  paths = {};

  signal(SIGCHLD, SIG_IGN);  // The kernel then reaps for us.
  wire::Send(kCellSocket, ready);
  while (std::optional<wire::Packet> packet = wire::Receive(kCellSocket)) {
    StartInit(plan, *std::move(packet));
  }
}

}  // namespace patchvet::launcher
