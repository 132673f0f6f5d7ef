#include "sandbox/launcher/broker.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sandbox/launcher/proc_files.h"
#include "sandbox/launcher/system.h"
#include "sandbox/process_tree.h"

namespace patchvet::launcher {
namespace {

constexpr int kOnOtherProcesses[] = {SYS_kill,
                                     SYS_tkill,
                                     SYS_tgkill,
                                     SYS_rt_sigqueueinfo,
                                     SYS_rt_tgsigqueueinfo,
                                     SYS_prlimit64,
                                     SYS_setpriority,
                                     SYS_sched_setaffinity,
                                     SYS_sched_setparam,
                                     SYS_sched_setscheduler};
constexpr int kOnOwnGroup[] = {SYS_setpgid, SYS_setsid};
constexpr int kOnMappings[] = {SYS_mmap,          SYS_munmap,  SYS_mprotect,
                               SYS_pkey_mprotect, SYS_madvise, SYS_mremap};

bool IsAmong(const Call& call, const auto& numbers) {
  return std::ranges::count(numbers, call.number()) > 0;
}

bool OpensTerminal(const Call& call) {
  return call.number() == SYS_ioctl && call.Integer(1) == TIOCGPTPEER;
}

// The first process of a namespace is there for all to signal, and ignores them.
bool SignalsInit(const Call& call) {
  return call.number() == SYS_kill && (call.Integer(0) == getpid() || call.Integer(0) == 1);
}

bool MayActOn(const Call& call) {
  const bool priority = call.number() == SYS_setpriority;
  if (priority && call.Integer(0) != PRIO_PROCESS) return false;
  const pid_t target = call.Integer(priority ? 1 : 0);
  if (target >= 0) return target == 0 || IsOfTheRun(target);
  // A group never reaches beyond its session, and the run's sessions are all its own.
  const auto run =
      Descendants(Open("/proc", O_PATH).get(), getpid()).value_or(std::vector<ProcessIds>());
  return std::ranges::any_of(run, [&](const ProcessIds& process) {
    return process.group > 1 && -process.group == target;
  });
}

}  // namespace

Broker::Broker(std::string run_folder, FileView view, pid_t command)
    : files_(std::move(run_folder), std::move(view)),
      tracer_(command, {.traced = [this](TracedCall& call) { ServeTraced(call); },
                        .retried = [this](TracedCall& call) { files_.Redirect(call); },
                        .was_held =
                            [this](const Call& call) {
                              return files_.IsQuick(call) || IpcBroker::IsQuick(call) ||
                                     IsAmong(call, kOnOtherProcesses) ||
                                     IsAmong(call, kOnOwnGroup) || OpensTerminal(call) ||
                                     call.number() == SYS_socket;
                            }}) {}

Broker::Decision Broker::Serve(const HeldCall& call) {
  if (files_.Serve(call, tracer_) || ipc_.Serve(call)) return Decision::kAnswered;
  if (const std::optional<bool> allowed = files_.ChangeFile(call))
    return *allowed ? Decision::kAnswered : Decision::kDenied;
  if (call.number() == SYS_socket && (call.Integer(0) == AF_INET || call.Integer(0) == AF_INET6)) {
    sockets_.Create(call);
  } else if (OpensTerminal(call)) {
    OpenPeerTerminal(call);
  } else if (SignalsInit(call)) {
    call.Return(0);
  } else if (IsAmong(call, kOnOwnGroup)) {
    call.LetThrough();
  } else if (IsAmong(call, kOnOtherProcesses)) {
    // The pid is in a register, which cannot change. The error is that of a PID namespace.
    MayActOn(call) ? call.LetThrough() : call.Fail(ESRCH);
  } else {
    return Decision::kNotBrokered;
  }
  return Decision::kAnswered;
}

void Broker::ServeTraced(TracedCall& call) {
  if (IsAmong(call, kOnMappings)) return GuardArgumentArea(call);
  denied_ = sockets_.Translate(call);
}

std::string Broker::OnStatus(pid_t thread, int status) {
  tracer_.OnStatus(thread, status);
  return std::exchange(denied_, "");
}

}  // namespace patchvet::launcher
