#include "sandbox/launcher/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>

#include "sandbox/filter_marks.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using protocol::Mark;

constexpr uint32_t kAllow = SECCOMP_RET_ALLOW;
constexpr uint32_t kAsk = SECCOMP_RET_USER_NOTIF;
// A signal then cannot interrupt a call that init is working on. From Linux 5.19.
constexpr unsigned kWaitKillable = 1 << 5;

// The fork server's filter has no listener, so what it would ask about fails. It must ask all the
// same: a plain error there would win over the filter that each of its forks adds.
uint32_t ActionOf(uint32_t action, const protocol::LauncherPlan& plan, const protocol::Build& build,
                  bool audited) {
  if ((action & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ERRNO) return action;
  const bool server = build.role == protocol::Build::Role::kServer;
  const uint32_t forbid = audited ? kAsk : SECCOMP_RET_ERRNO | EPERM;
  switch (static_cast<Mark>(action & SECCOMP_RET_DATA)) {
    case Mark::kUnlisted:
      return audited ? kAsk : SECCOMP_RET_ERRNO | ENOSYS;
    case Mark::kForbidden:
      return forbid;
    case Mark::kServerOnly:
      return server ? kAllow : forbid;
    case Mark::kExec:
      return build.no_exec || plan.landlock != 0 ? forbid : kAllow;
    case Mark::kConnect:
      return audited && !server && plan.landlock == 0 ? kAsk : kAllow;
    case Mark::kRename:
      if (plan.landlock != 0) return forbid;
      return audited && !server && !build.copy_workspace ? kAsk : kAllow;
    case Mark::kBrokered:
      return plan.landlock != 0 ? forbid : kAllow;
    case Mark::kSignal:
      return plan.landlock != 0 && plan.landlock < protocol::kLandlockWithScopes ? forbid : kAllow;
  }
  return action;
}

long Load(const std::string& filter, unsigned flags) {
  const sock_fprog program{
      .len = static_cast<unsigned short>(filter.size() / sizeof(sock_filter)),
      .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(filter.data()))};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

}  // namespace

bool CanListen() {
  if (prctl(PR_GET_SECCOMP) == 0) return true;
  const pid_t probe = Check(fork(), "try a seccomp listener");
  if (probe == 0) {
    const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, kAllow);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    _exit(Load({reinterpret_cast<const char*>(&allow), sizeof allow},
               SECCOMP_FILTER_FLAG_NEW_LISTENER) < 0
              ? 1
              : 0);
  }
  int status = 1;
  waitpid(probe, &status, 0);
  return status == 0;
}

std::string FilterFor(const protocol::LauncherPlan& plan, const protocol::Build& build,
                      bool audited) {
  std::string filter = plan.filter;
  for (size_t at = 0; at < filter.size(); at += sizeof(sock_filter)) {
    sock_filter instruction{};
    std::memcpy(&instruction, &filter[at], sizeof instruction);
    if (instruction.code != (BPF_RET | BPF_K)) continue;
    instruction.k = ActionOf(instruction.k, plan, build, audited);
    std::memcpy(&filter[at], &instruction, sizeof instruction);
  }
  return filter;
}

UniqueFd LoadFilter(const std::string& filter, bool listen) {
  long result = Load(filter, listen ? SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillable : 0);
  if (result < 0 && errno == EINVAL && listen)
    result = Load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  Check(result, "load the seccomp filter");
  return UniqueFd(listen ? static_cast<int>(result) : -1);
}

}  // namespace patchvet::launcher
