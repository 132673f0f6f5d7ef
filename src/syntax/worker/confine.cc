#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <memory>

#include <seccomp.h>

#include "syntax/worker/worker.h"

namespace patchvet::syntax {
namespace {

constexpr rlim_t kAddressSpace = rlim_t{1} << 30;

bool Lower(int resource, rlim_t value) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  return setrlimit(resource, &limit) == 0;
}

int LoadFilter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_KILL_PROCESS), seccomp_release);
  if (!filter) return ENOMEM;
  int error = 0;
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions) {
    if (error != 0) return;
    error = -seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call,
                                    static_cast<unsigned>(conditions.size()), conditions.begin());
  };
  for (const int call :
       {SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex),
        SCMP_SYS(alarm), SCMP_SYS(setitimer), SCMP_SYS(clock_gettime), SCMP_SYS(getrandom),
        SCMP_SYS(restart_syscall), SCMP_SYS(exit_group)}) {
    allow(call, {});
  }
  allow(SCMP_SYS(mmap), {{.arg = 2, .op = SCMP_CMP_MASKED_EQ, .datum_a = PROT_EXEC, .datum_b = 0}});
  for (const int call : {SCMP_SYS(read), SCMP_SYS(write)}) {
    allow(call, {{.arg = 0, .op = SCMP_CMP_EQ, .datum_a = 0}});
  }
  return error != 0 ? error : -seccomp_load(filter.get());
}

}  // namespace

int Confine() {
  // A core handler that is a pipe ignores RLIMIT_CORE, but not a process that cannot be dumped.
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 ||
      !Lower(RLIMIT_CORE, 0) || !Lower(RLIMIT_AS, kAddressSpace)) {
    return errno;
  }
  return LoadFilter();
}

}  // namespace patchvet::syntax
