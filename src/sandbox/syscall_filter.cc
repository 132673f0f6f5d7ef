#include "sandbox/syscall_filter.h"

#include <linux/netlink.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/socket.h>

#include <memory>

#include <seccomp.h>

#include "base/file_system.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Any call that is named nowhere gets ENOSYS, so that programs fall back as on an older kernel.
// That is meant for io_uring, which would bypass this filter, and for clone3, whose flags it
// cannot see. A name that this architecture lacks is skipped.
constexpr std::string_view kAllowed =
    // Files
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl "
    "fdatasync fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate "
    "futimesat getcwd getdents getdents64 getxattr inotify_add_watch inotify_init inotify_init1 "
    "inotify_rm_watch ioctl lchown lgetxattr link linkat listxattr llistxattr lremovexattr lseek "
    "lsetxattr lstat memfd_create mkdir mkdirat mknod mknodat newfstatat open openat openat2 pipe "
    "pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat "
    "readv removexattr rename renameat renameat2 rmdir sendfile setxattr splice stat statfs statx "
    "symlink symlinkat sync_file_range tee truncate umask unlink unlinkat utime utimensat utimes "
    "write writev io_cancel io_destroy io_getevents io_setup io_submit "
    // Memory
    "brk get_mempolicy madvise membarrier mincore mlock mlock2 mlockall mmap mprotect mremap msync "
    "munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    // Processes and threads
    "arch_prctl capget capset execve execveat exit exit_group fork futex futex_waitv getcpu "
    "getegid geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getresgid "
    "getresuid getrlimit getrusage getsid gettid getuid ioprio_get landlock_add_rule "
    "landlock_create_ruleset landlock_restrict_self pidfd_open prctl restart_syscall rseq "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
    "sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setparam sched_setscheduler "
    "sched_yield seccomp set_robust_list set_tid_address setfsgid setfsuid setgid setgroups "
    "setpgid setpriority setregid setresgid setresuid setreuid setrlimit setsid setuid vfork wait4 "
    "waitid "
    // Signals
    "kill pause pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo "
    "rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4 "
    "tgkill tkill "
    // Time and waiting
    "alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl "
    "epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday nanosleep poll "
    "ppoll pselect6 select setitimer time timer_create timer_delete timer_getoverrun "
    "timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times "
    // Sockets, and messages within the sandbox's IPC namespace
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown mq_getsetattr mq_notify mq_open "
    "mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd semctl semget semop "
    "semtimedop shmat shmctl shmdt shmget "
    // The machine
    "getrandom sysinfo uname";

// These get EPERM, as they would for any user without privileges.
constexpr std::string_view kForbidden =
    "acct add_key adjtimex bpf chroot clock_adjtime clock_settime delete_module finit_module "
    "fsconfig fsmount fsopen fspick init_module kexec_file_load kexec_load keyctl mount "
    "mount_setattr move_mount open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root "
    "process_vm_readv process_vm_writev ptrace quotactl reboot request_key setdomainname "
    "sethostname settimeofday swapoff swapon syslog umount2 unshare userfaultfd";

constexpr uint64_t kNamespaceFlags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                     CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

class FilterBuilder {
 public:
  FilterBuilder() : context_(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release) {
    // As a tree, the filter loads in a fifth of the time.
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
  }

  void Add(uint32_t action, std::string_view names,
           std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const std::string_view name : Split(names, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      if (number < 0) continue;
      Note(seccomp_rule_add_array(context_.get(), action, number,
                                  static_cast<unsigned>(conditions.size()), conditions.begin()));
    }
  }

  absl::StatusOr<std::string> Compile() {
    const UniqueFd file(memfd_create("patchvet-filter", MFD_CLOEXEC));
    if (!file) return ErrnoError("cannot build the seccomp filter");
    Note(seccomp_export_bpf(context_.get(), file.get()));
    if (error_ != 0) return SystemError(error_, "cannot build the seccomp filter");
    lseek(file.get(), 0, SEEK_SET);
    return ReadAll(file.get());
  }

 private:
  void Note(int result) {
    if (error_ == 0) error_ = -result;
  }

  std::unique_ptr<void, decltype(&seccomp_release)> context_;
  int error_ = 0;
};

scmp_arg_cmp Equals(unsigned argument, uint64_t value) { return {argument, SCMP_CMP_EQ, value, 0}; }

absl::StatusOr<SyscallFilters> BuildFilters() {
  FilterBuilder builder;
  builder.Add(SCMP_ACT_ALLOW, kAllowed);
  builder.Add(SCMP_ACT_ERRNO(EPERM), kForbidden);
  // These would flush the host's disks, for files that are about to be thrown away.
  builder.Add(SCMP_ACT_ERRNO(0), "sync syncfs");
  builder.Add(SCMP_ACT_ALLOW, "clone", {{0, SCMP_CMP_MASKED_EQ, kNamespaceFlags, 0}});
  // It would take disk space faster than that can be measured. Callers then write instead.
  builder.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "fallocate");
  // On any process but 1: a limit on init would end the run without a result.
  builder.Add(SCMP_ACT_ALLOW, "prlimit64", {Equals(0, 0)});
  for (uint64_t bit = 2; bit <= 1 << 22; bit *= 2) {
    builder.Add(SCMP_ACT_ALLOW, "prlimit64", {{0, SCMP_CMP_MASKED_EQ, bit, bit}});
  }
  // Asking, and switching off address randomisation as sanitizers do.
  for (const uint32_t persona : {0U, uint32_t{ADDR_NO_RANDOMIZE}, UINT32_MAX}) {
    builder.Add(SCMP_ACT_ALLOW, "personality", {{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, persona}});
  }
  // Other families are rarely used code in the kernel, and AF_VSOCK ignores network namespaces.
  for (const int family : {AF_UNIX, AF_INET, AF_INET6}) {
    builder.Add(SCMP_ACT_ALLOW, "socket socketpair", {Equals(0, family)});
  }
  builder.Add(SCMP_ACT_ALLOW, "socket", {Equals(0, AF_NETLINK), Equals(2, NETLINK_ROUTE)});

  SyscallFilters filters;
  ASSIGN_OR_RETURN(filters.command, builder.Compile());
  builder.Add(SCMP_ACT_ALLOW, "setns");
  ASSIGN_OR_RETURN(filters.fork_server, builder.Compile());
  return filters;
}

}  // namespace

absl::StatusOr<SyscallFilters> GetSyscallFilters() {
  static const auto* const kFilters = new absl::StatusOr<SyscallFilters>(BuildFilters());
  return kFilters->ok() ? *kFilters : BuildFilters();  // The cause may have passed.
}

}  // namespace patchvet
