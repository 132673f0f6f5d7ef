// Runs a program as on a stricter host.
// Usage: as_host [--user] [--container] PROGRAM [ARGUMENT...]
//   --user       as an ordinary user, if this is root
//   --container  without what Docker's defaults refuse: namespaces, mounts and pidfd_getfd
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string_view>

#include <seccomp.h>

namespace {

constexpr uid_t kNobody = 65534;

bool ActAsContainer() {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  int failed = 0;
  for (const char* name : {"unshare", "setns", "mount", "open_tree", "pivot_root", "pidfd_getfd"}) {
    failed |=
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 0);
  }
  const scmp_arg_cmp new_user{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER};
  failed |= seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, &new_user);
  for (const int capability : {CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_SYS_RESOURCE, CAP_DAC_READ_SEARCH,
                               CAP_NET_ADMIN, CAP_PERFMON}) {
    prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
  }
  return (failed | seccomp_load(filter)) == 0;
}

bool BecomeOrdinaryUser() {
  return geteuid() != 0 ||
         (setgroups(0, nullptr) == 0 && setresgid(kNobody, kNobody, kNobody) == 0 &&
          setresuid(kNobody, kNobody, kNobody) == 0 && chdir("/") == 0);
}

}  // namespace

int main(int argc, char** argv) {
  int first = 1;
  const auto has_flag = [&](std::string_view flag) { return first < argc && argv[first] == flag; };
  const bool user = has_flag("--user");
  first += user ? 1 : 0;
  const bool container = has_flag("--container");
  first += container ? 1 : 0;
  // Opened first, since the build folder may be closed to that user.
  const int program = first < argc ? open(argv[first], O_RDONLY | O_CLOEXEC) : -1;
  if (program >= 0 && (!container || ActAsContainer()) && (!user || BecomeOrdinaryUser()))
    fexecve(program, argv + first, environ);
  std::perror("as_host");
  return 1;
}
