#include "sandbox/launcher/supervisor.h"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "sandbox/launcher/folder_renames.h"
#include "sandbox/launcher/system.h"
#include "sandbox/path_calls.h"
#include "sandbox/wire.h"

namespace patchvet::launcher {
namespace {

using DenialKind = protocol::Denial::Kind;

// Few enough to fit the socket's buffer, so that a host which does not read cannot hold up init.
constexpr size_t kMostDenials = 48;
constexpr size_t kLongestSubject = 200;

// No library tries these to see whether they work, as many do with unshare, ptrace or bpf.
constexpr int kEscapes[] = {
    SYS_mount,           SYS_umount2,       SYS_pivot_root,    SYS_open_tree,
    SYS_move_mount,      SYS_fsopen,        SYS_fspick,        SYS_fsconfig,
    SYS_fsmount,         SYS_mount_setattr, SYS_setns,         SYS_open_by_handle_at,
    SYS_init_module,     SYS_finit_module,  SYS_delete_module, SYS_kexec_load,
    SYS_kexec_file_load, SYS_reboot,        SYS_swapon,        SYS_swapoff};

}  // namespace

Supervisor::Supervisor(const protocol::LauncherPlan& plan, const protocol::Launch& launch,
                       bool no_exec, Broker* broker, int host_socket, int command_socket)
    : plan_(plan),
      launch_(launch),
      no_exec_(no_exec),
      broker_(broker),
      host_socket_(host_socket),
      command_socket_(command_socket) {}

void Supervisor::Serve(const HeldCall& call) {
  if (call.number() == SYS_connect) return ServeConnect(call);
  if (broker_ == nullptr && protocol::IsRename(call.number())) {
    PrepareRename(call);
    return call.LetThrough();
  }
  const bool is_exec = call.number() == SYS_execve || call.number() == SYS_execveat;
  if (is_exec && DenyExec(call)) return;
  if (broker_ == nullptr) return is_exec ? call.LetThrough() : Deny(call);
  const Broker::Decision decision = broker_->Serve(call);
  if (decision == Broker::Decision::kDenied) Record({.call = call.number()});
  if (decision == Broker::Decision::kNotBrokered) Deny(call);
}

void Supervisor::OnStatus(pid_t thread, int status) {
  const std::string denied = broker_ == nullptr ? "" : broker_->OnStatus(thread, status);
  if (!denied.empty()) Record({.kind = DenialKind::kConnection, .subject = denied});
}

// Only for the record: the namespace has no route out.
void Supervisor::ServeConnect(const HeldCall& call) {
  const SocketAddress address(call, call.Argument(1), call.Integer(2));
  call.LetThrough();
  if (address.IsInternet() && !address.IsLoopback())
    Record({.kind = DenialKind::kConnection, .subject = address.HostAndPort()});
}

bool Supervisor::DenyExec(const HeldCall& call) {
  // Its process tries each folder of the PATH, and its socket closes once one has worked.
  pollfd starting{command_socket_, 0};
  if (!no_exec_ || (command_socket_ >= 0 && poll(&starting, 1, 0) == 0)) return false;
  const std::string path = call.Text(call.number() == SYS_execve ? 0 : 1).value_or("");
  Record({.kind = DenialKind::kExec, .subject = path.substr(path.rfind('/') + 1)});
  call.Fail(EPERM);
  return true;
}

bool Supervisor::IsEscape(const HeldCall& call) const {
  const int number = call.number();
  if (number != SYS_ptrace && number != SYS_process_vm_readv && number != SYS_process_vm_writev)
    return std::ranges::count(kEscapes, number) > 0;
  return call.Integer(number == SYS_ptrace ? 1 : 0) == getpid();
}

void Supervisor::Deny(const HeldCall& call) {
  const int number = call.number();
  if (number == SYS_ioctl)
    return call.Fail(ENOTTY);  // As for any request that a file does not know.
  const bool escape = IsEscape(call);
  const bool fatal =
      escape && !launch_.tolerate_all && std::ranges::count(launch_.tolerated_calls, number) == 0;
  // Before the host hears of it and kills init: the kernel lets go of a dying init's held calls
  // before it ends the namespace. Without a namespace, the host leaves the killing to init.
  if (fatal && broker_ == nullptr) KillRestOfNamespace();
  Record({.kind = escape ? DenialKind::kEscape : DenialKind::kSyscall,
          .call = number,
          .fatal = fatal});
  saw_escape_ |= fatal;
  if (fatal) return;  // The caller waits, and so does nothing more before it is killed.
  const bool is_socket = number == SYS_socket || number == SYS_socketpair;
  call.Fail(is_socket                                               ? EAFNOSUPPORT
            : std::ranges::count(plan_.forbidden_calls, number) > 0 ? EPERM
                                                                    : ENOSYS);
}

void Supervisor::Record(protocol::Denial denial) {
  denial.subject.resize(std::min(denial.subject.size(), kLongestSubject));
  const auto same = std::ranges::find_if(denials_, [&](const protocol::Denial& other) {
    return other.kind == denial.kind && other.call == denial.call &&
           other.subject == denial.subject;
  });
  if (same != denials_.end()) {
    same->count += same->count < UINT32_MAX ? 1 : 0;
  } else if (denials_.size() < kMostDenials || denial.kind == DenialKind::kEscape) {
    wire::Send(host_socket_, denials_.emplace_back(std::move(denial)));
  }
}

}  // namespace patchvet::launcher
