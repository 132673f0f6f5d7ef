// The system calls that take paths, for the filter that holds them and for the launcher.
#pragma once

#include <sys/syscall.h>

#include <array>

namespace patchvet::protocol {

// The indexes of a path and of the descriptor that it starts from. -1 where there is none.
struct PathArgument {
  int folder = -1;
  int path = -1;
};

struct PathCall {
  int number;
  std::array<PathArgument, 2> paths;
  // For calls that also serve as fstat: the index of their flags.
  int stat_flags = -1;
};

inline constexpr PathArgument kFirst{-1, 0};
inline constexpr PathArgument kSecond{-1, 1};
inline constexpr PathArgument kFirstAt{0, 1};

// But for those that change a file's mode, owner, times or attributes, which the broker makes
// itself.
inline constexpr PathCall kPathCalls[] = {
    {SYS_openat, {kFirstAt}},
    {SYS_newfstatat, {kFirstAt}, 3},
    {SYS_statx, {kFirstAt}, 2},
    {SYS_readlinkat, {kFirstAt}},
    {SYS_faccessat, {kFirstAt}},
    {SYS_faccessat2, {kFirstAt}},
    {SYS_mkdirat, {kFirstAt}},
    {SYS_mknodat, {kFirstAt}},
    {SYS_unlinkat, {kFirstAt}},
    {SYS_renameat, {kFirstAt, {2, 3}}},
    {SYS_renameat2, {kFirstAt, {2, 3}}},
    {SYS_linkat, {kFirstAt, {2, 3}}},
    {SYS_symlinkat, {PathArgument{1, 2}}},
    {SYS_chdir, {kFirst}},
    {SYS_execve, {kFirst}},
    {SYS_execveat, {kFirstAt}},
    {SYS_truncate, {kFirst}},
    {SYS_statfs, {kFirst}},
    {SYS_getxattr, {kFirst}},
    {SYS_lgetxattr, {kFirst}},
    {SYS_listxattr, {kFirst}},
    {SYS_llistxattr, {kFirst}},
    {SYS_inotify_add_watch, {kSecond}},
#ifdef SYS_open
    {SYS_open, {kFirst}},
    {SYS_creat, {kFirst}},
    {SYS_stat, {kFirst}},
    {SYS_lstat, {kFirst}},
    {SYS_readlink, {kFirst}},
    {SYS_access, {kFirst}},
    {SYS_mkdir, {kFirst}},
    {SYS_mknod, {kFirst}},
    {SYS_unlink, {kFirst}},
    {SYS_rmdir, {kFirst}},
    {SYS_rename, {kFirst, kSecond}},
    {SYS_link, {kFirst, kSecond}},
    {SYS_symlink, {kSecond}},
#endif
};

constexpr bool IsRename(int number) {
#ifdef SYS_rename
  if (number == SYS_rename) return true;
#endif
  return number == SYS_renameat || number == SYS_renameat2;
}

}  // namespace patchvet::protocol
