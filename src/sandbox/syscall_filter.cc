#include "sandbox/syscall_filter.h"

#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <memory>

#include <seccomp.h>

#include "base/file_system.h"
#include "base/text.h"
#include "sandbox/filter_marks.h"
#include "sandbox/path_calls.h"

namespace patchvet {
namespace {

using protocol::Mark;

// Any call that is named nowhere gets ENOSYS, so that programs fall back as on an older kernel.
// A name that this architecture lacks is skipped.
constexpr std::string_view kAllowed =
    // Files, beside the calls of path_calls.h
    "close close_range copy_file_range dup dup2 dup3 fadvise64 fchdir fcntl fdatasync fgetxattr "
    "flistxattr flock fstat fstatfs fsync ftruncate futimesat getdents "
    "getdents64 inotify_init inotify_init1 inotify_rm_watch lseek "
    "memfd_create openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read "
    "readahead readv sendfile splice sync_file_range tee umask utime utimes "
    "write writev io_cancel io_destroy io_getevents io_setup io_submit "
    // Memory
    "brk get_mempolicy madvise membarrier mincore mlock mlock2 mlockall mmap mprotect mremap "
    "msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    // Processes and threads
    "arch_prctl capget capset exit exit_group fork futex futex_waitv getcpu getegid geteuid "
    "getgid getgroups getpgid getpgrp getpid getppid getpriority getresgid getresuid getrlimit "
    "getrusage getsid gettid getuid ioprio_get landlock_add_rule landlock_create_ruleset "
    "landlock_restrict_self pidfd_open prctl restart_syscall rseq sched_get_priority_max "
    "sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler "
    "sched_rr_get_interval sched_yield set_robust_list set_tid_address setfsgid setfsuid setgid "
    "setgroups setregid setresgid setresuid setreuid setrlimit setuid vfork wait4 "
    "waitid "
    // Signals
    "pause pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend "
    "rt_sigtimedwait sigaltstack signalfd signalfd4 "
    // Time and waiting
    "alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl "
    "epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday nanosleep poll "
    "ppoll pselect6 select setitimer time timer_create timer_delete timer_getoverrun "
    "timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times "
    // Sockets, and messages within the sandbox's IPC namespace
    "accept accept4 bind getpeername getsockname getsockopt recvfrom recvmmsg recvmsg sendmmsg "
    "listen sendmsg sendto setsockopt shutdown mq_getsetattr mq_notify mq_open mq_timedreceive "
    "mq_timedsend mq_unlink shmdt "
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
  explicit FilterBuilder(uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {
    // As a tree, the filter loads in a fifth of the time.
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
  }

  void Add(uint32_t action, std::string_view names,
           std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const std::string_view name : Split(names, ' '))
      Add(action, SyscallNumber(std::string(name)), conditions);
  }

  void Add(uint32_t action, int number, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    if (number < 0) return;
    Note(seccomp_rule_add_array(context_.get(), action, number,
                                static_cast<unsigned>(conditions.size()), conditions.begin()));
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

scmp_arg_cmp Masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

uint32_t Marked(Mark mark) { return SCMP_ACT_ERRNO(static_cast<uint32_t>(mark)); }

void AddPathCalls(FilterBuilder& builder) {
  for (const protocol::PathCall& call : protocol::kPathCalls) {
    if (call.number == SYS_execve || call.number == SYS_execveat) {
      builder.Add(Marked(Mark::kExec), call.number);
    } else if (protocol::IsRename(call.number)) {
      builder.Add(Marked(Mark::kRename), call.number);
    } else if (call.stat_flags < 0) {
      builder.Add(Marked(Mark::kBrokered), call.number);
    } else {
      builder.Add(Marked(Mark::kBrokered), call.number,
                  {Masked(call.stat_flags, AT_EMPTY_PATH, 0)});
      builder.Add(SCMP_ACT_ALLOW, call.number,
                  {Masked(call.stat_flags, AT_EMPTY_PATH, AT_EMPTY_PATH)});
    }
  }
  builder.Add(Marked(Mark::kBrokered), "getcwd");
}

void AddMarks(FilterBuilder& builder) {
  builder.Add(Marked(Mark::kForbidden), kForbidden);
  builder.Add(Marked(Mark::kConnect), "connect");
  // With a listener of its own, a run could answer its own denied calls.
  constexpr uint64_t kNewListener = 1 << 3;
  builder.Add(SCMP_ACT_ALLOW, "seccomp", {Masked(1, kNewListener, 0)});
  builder.Add(Marked(Mark::kServerOnly), "seccomp", {Masked(1, kNewListener, kNewListener)});
  builder.Add(Marked(Mark::kServerOnly), "setns");
  builder.Add(Marked(Mark::kSignal), "rt_sigqueueinfo rt_tgsigqueueinfo tgkill tkill");
  // Signal 0 asks whether a process exists, which Landlock would answer with EPERM.
  builder.Add(Marked(Mark::kSignal), "kill", {{1, SCMP_CMP_NE, 0, 0}});
  builder.Add(Marked(Mark::kBrokered), "kill", {Equals(1, 0)});
  builder.Add(Marked(Mark::kBrokered),
              "chmod chown fchmod fchmodat fchmodat2 fchown fchownat lchown utimensat "
              "fremovexattr fsetxattr lremovexattr lsetxattr removexattr setxattr "
              "sched_setaffinity sched_setparam sched_setscheduler setpriority");
  builder.Add(Marked(Mark::kBrokered),
              "msgctl msgget msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmget");
  // Init only lets these through. Once it has stopped answering, no process can leave its group, so
  // one that forks and exits without end can be killed by that.
  builder.Add(Marked(Mark::kBrokered), "setpgid setsid");
  // Requests for terminals and sockets only: those of file systems can take disk space, or change
  // files that are only shown. `cp` tries one of the last kind for every file.
  constexpr uint64_t kKind = 0xff00;
  builder.Add(Marked(Mark::kBrokered), "ioctl", {Masked(1, 0xffff, TIOCGPTPEER)});
  for (uint64_t bit = 1; bit < 0x100; bit *= 2)
    builder.Add(SCMP_ACT_ALLOW, "ioctl",
                {Masked(1, kKind | bit, (TIOCGPTPEER & kKind) | (~uint64_t{TIOCGPTPEER} & bit))});
  builder.Add(SCMP_ACT_ALLOW, "ioctl", {Masked(1, kKind, SIOCGIFCONF & kKind)});
  builder.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "ioctl", {Masked(1, kKind, FICLONE & kKind)});
  // On any process but 1: a limit on init would end the run without a result.
  builder.Add(SCMP_ACT_ALLOW, "prlimit64", {Equals(0, 0)});
  builder.Add(Marked(Mark::kForbidden), "prlimit64", {Equals(0, 1)});
  for (uint64_t bit = 2; bit <= 1 << 22; bit *= 2)
    builder.Add(Marked(Mark::kBrokered), "prlimit64", {Masked(0, bit, bit)});
}

absl::StatusOr<SyscallFilter> BuildFilter() {
  FilterBuilder builder(Marked(Mark::kUnlisted));
  builder.Add(SCMP_ACT_ALLOW, kAllowed);
  AddPathCalls(builder);
  AddMarks(builder);
  // Common libraries try these at every start, so they stay out of the record. io_uring would
  // bypass this filter, and clone3 has flags that it cannot see.
  builder.Add(SCMP_ACT_ERRNO(ENOSYS), "clone3 io_uring_setup mbind set_mempolicy");
  // These would flush the host's disks, for files that are about to be thrown away.
  builder.Add(SCMP_ACT_ERRNO(0), "sync syncfs");
  builder.Add(SCMP_ACT_ALLOW, "clone", {Masked(0, kNamespaceFlags, 0)});
  // It would take disk space faster than that can be measured. Callers then write instead.
  builder.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "fallocate");
  // Asking, and switching off address randomisation as sanitizers do.
  for (const uint32_t persona : {0U, uint32_t{ADDR_NO_RANDOMIZE}, UINT32_MAX})
    builder.Add(SCMP_ACT_ALLOW, "personality", {Masked(0, UINT32_MAX, persona)});
  // Other families are rarely used code in the kernel, and AF_VSOCK ignores network namespaces.
  builder.Add(SCMP_ACT_ALLOW, "socket socketpair", {Equals(0, AF_UNIX)});
  for (const int family : {AF_INET, AF_INET6}) {
    builder.Add(Marked(Mark::kBrokered), "socket", {Equals(0, family)});
    builder.Add(SCMP_ACT_ALLOW, "socketpair", {Equals(0, family)});
  }
  builder.Add(SCMP_ACT_ALLOW, "socket", {Equals(0, AF_NETLINK), Equals(2, NETLINK_ROUTE)});

  SyscallFilter filter{.forbidden_calls = {SYS_clone, SYS_prlimit64, SYS_seccomp, SYS_setns}};
  ASSIGN_OR_RETURN(filter.program, builder.Compile());
  for (const std::string_view name : Split(kForbidden, ' '))
    filter.forbidden_calls.push_back(SyscallNumber(std::string(name)));
  return filter;
}

scmp_arg_cmp IsInteger(unsigned argument, uint32_t value) {
  return Masked(argument, UINT32_MAX, value);
}

// The calls that init translates, and the other ways to reach an address.
void AddSocketRules(FilterBuilder& builder) {
  const uint32_t trace = SCMP_ACT_TRACE(0);
  builder.Add(trace, "bind connect getpeername getsockname recvmmsg recvmsg");
  builder.Add(trace, "accept accept4", {{1, SCMP_CMP_NE, 0, 0}});
  builder.Add(trace, "recvfrom", {{4, SCMP_CMP_NE, 0, 0}});
  // With this flag they would connect.
  builder.Add(trace, "sendmsg", {Masked(2, MSG_FASTOPEN, 0)});
  builder.Add(trace, "sendmmsg", {Masked(3, MSG_FASTOPEN, 0)});
  builder.Add(trace, "sendto", {Masked(3, MSG_FASTOPEN, 0), {4, SCMP_CMP_NE, 0, 0}});
  builder.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "sendmsg", {Masked(2, MSG_FASTOPEN, MSG_FASTOPEN)});
  builder.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "sendmmsg sendto",
              {Masked(3, MSG_FASTOPEN, MSG_FASTOPEN)});

  // These would choose an interface or a route, or announce a group on the host's network.
  constexpr std::pair<int, int> kOptions[] = {
      {SOL_SOCKET, SO_BINDTODEVICE},    {SOL_SOCKET, SO_BINDTOIFINDEX},
      {IPPROTO_IP, IP_OPTIONS},         {IPPROTO_IP, IP_UNICAST_IF},
      {IPPROTO_IP, IP_ADD_MEMBERSHIP},  {IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP},
      {IPPROTO_IP, MCAST_JOIN_GROUP},   {IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP},
      {IPPROTO_IPV6, IPV6_RTHDR},       {IPPROTO_IPV6, IPV6_2292PKTOPTIONS},
      {IPPROTO_IPV6, IPV6_UNICAST_IF},  {IPPROTO_IPV6, IPV6_PKTINFO},
      {IPPROTO_IPV6, IPV6_JOIN_GROUP},  {IPPROTO_IPV6, IPV6_JOIN_ANYCAST},
      {IPPROTO_IPV6, MCAST_JOIN_GROUP}, {IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP}};
  for (const auto& [level, option] : kOptions)
    builder.Add(SCMP_ACT_ERRNO(ENODEV), "setsockopt", {IsInteger(1, level), IsInteger(2, option)});
}

// What could change the argument area, or take a process out of init's sight.
void AddTracerRules(FilterBuilder& builder) {
  const uint32_t trace = SCMP_ACT_TRACE(0);
  const auto is_low = [](unsigned argument) {
    static_assert(protocol::kArgumentArea + protocol::kArgumentAreaSize <= INT32_MAX);
    return Masked(argument, protocol::kAddressBits & ~uint64_t{INT32_MAX}, 0);
  };
  builder.Add(trace, "madvise mprotect mremap munmap pkey_mprotect", {is_low(0)});
  builder.Add(trace, "mremap", {Masked(3, MREMAP_FIXED, MREMAP_FIXED)});
  builder.Add(trace, "mmap", {is_low(0), Masked(3, MAP_FIXED, MAP_FIXED)});
  builder.Add(SCMP_ACT_ERRNO(EPERM), "prctl", {IsInteger(0, PR_SET_MM)});
  builder.Add(SCMP_ACT_ERRNO(0), "prctl", {IsInteger(0, PR_SET_DUMPABLE)});
  builder.Add(SCMP_ACT_ERRNO(EPERM), "clone", {Masked(0, CLONE_UNTRACED, CLONE_UNTRACED)});
}

}  // namespace

absl::StatusOr<SyscallFilter> GetSyscallFilter() {
  static const auto* const kFilter = new absl::StatusOr<SyscallFilter>(BuildFilter());
  return kFilter->ok() ? *kFilter : BuildFilter();  // The cause may have passed.
}

absl::StatusOr<std::string> BuildProcessFilter(uint32_t landlock) {
  FilterBuilder builder(SCMP_ACT_ALLOW);
  builder.Add(SCMP_ACT_ERRNO(ENOSYS), "futimesat utime utimes mq_open mq_unlink");
  for (const uint64_t request : {FIOSETOWN, SIOCSPGRP}) {
    builder.Add(SCMP_ACT_ERRNO(ENOTTY), "ioctl", {Masked(1, UINT32_MAX, request)});
  }

  AddSocketRules(builder);
  AddTracerRules(builder);

  // Landlock does not check an open for neither reading nor writing.
  builder.Add(SCMP_ACT_ERRNO(ENOSYS), "openat2");
  const auto deny_open = [&](uint64_t mask, uint64_t flags) {
    builder.Add(SCMP_ACT_ERRNO(EACCES), "open", {Masked(1, mask, flags)});
    builder.Add(SCMP_ACT_ERRNO(EACCES), "openat", {Masked(2, mask, flags)});
  };
  deny_open(O_ACCMODE, O_ACCMODE);
  if (landlock < 3) {  // It lets a file be truncated that may only be read.
    builder.Add(SCMP_ACT_ERRNO(ENOSYS), "truncate");
    deny_open(O_TRUNC | O_ACCMODE, O_TRUNC | O_RDONLY);
  }
  if (landlock < protocol::kLandlockWithScopes) {  // Other ways to send a signal.
    builder.Add(SCMP_ACT_ERRNO(ENOSYS), "pidfd_open pidfd_send_signal");
    for (const uint64_t command : {F_SETOWN, F_SETOWN_EX})
      builder.Add(SCMP_ACT_ERRNO(EPERM), "fcntl", {Masked(1, UINT32_MAX, command)});
  }
  return builder.Compile();
}

absl::StatusOr<std::string> BuildTracelessFilter() {
  FilterBuilder builder(SCMP_ACT_KILL_PROCESS);
  builder.Add(SCMP_ACT_ALLOW,
              "read write pread64 lseek close fstat newfstatat stat lstat statx access faccessat "
              "faccessat2 getdents64 getcwd readlink readlinkat brk mmap mremap munmap mprotect "
              "madvise futex rt_sigaction rt_sigprocmask rt_sigreturn clock_gettime gettimeofday "
              "time clock_nanosleep nanosleep select pselect6 restart_syscall getrandom getpid "
              "gettid getuid geteuid getgid getegid sched_getaffinity sysinfo uname exit_group");
  constexpr uint64_t kWrites = O_ACCMODE | O_CREAT | O_TRUNC;
  builder.Add(SCMP_ACT_ALLOW, "open", {Masked(1, kWrites, O_RDONLY)});
  builder.Add(SCMP_ACT_ALLOW, "openat", {Masked(2, kWrites, O_RDONLY)});
  builder.Add(SCMP_ACT_ALLOW, "fcntl", {Equals(1, F_GETFD)});
  builder.Add(SCMP_ACT_ALLOW, "ioctl", {Equals(1, FIOCLEX)});
  builder.Add(SCMP_ACT_ALLOW, "ioctl", {Equals(1, TCGETS)});
  return builder.Compile();
}

std::string SyscallName(int32_t number) {
  const std::unique_ptr<char, decltype(&free)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), free);
  return name ? name.get() : std::to_string(number);
}

int32_t SyscallNumber(const std::string& name) {
  return seccomp_syscall_resolve_name(name.c_str());
}

}  // namespace patchvet
