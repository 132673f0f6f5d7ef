#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/unique_fd.h"

namespace patchvet::launcher {

// A system call of the run that waits for init's answer.
//
// The caller's other threads can change its memory and descriptors meanwhile. So a call that is
// allowed for what they hold must be made by init, on its own copy, and never be let through.
class HeldCall {
 public:
  // Empty if the caller has gone.
  static std::optional<HeldCall> Receive(int listener);

  int number() const { return request_.data.nr; }
  pid_t thread() const { return static_cast<pid_t>(request_.pid); }
  uint64_t Argument(int index) const { return request_.data.args[index]; }
  int Integer(int index) const { return static_cast<int>(Argument(index)); }

  // The caller's memory at an argument: at most `size` bytes, or a string without its NUL.
  std::string Bytes(int index, size_t size) const;
  std::optional<std::string> Text(int index) const;

  // Such as "cwd" or "fd/3", in the caller's folder of /proc.
  std::string ProcPath(const std::string& name) const;
  // The number after "KEY:" in such a file.
  std::optional<long> ProcNumber(const std::string& name, const std::string& key,
                                 int base = 10) const;

  // What `path` leads to for the caller, from its descriptor `folder`, opened with O_PATH.
  UniqueFd Resolve(int folder, std::string path, bool follow) const;

  // The same open file as the caller's `fd`. Containers often forbid this.
  UniqueFd Borrow(int fd) const;
  // Gives the caller a descriptor: as `number`, or a new one if that is -1. -1 on failure.
  int Give(int fd, int number, bool close_on_exec) const;

  void LetThrough() const;
  void Fail(int error) const;
  // As a system call returned it: -1 fails with errno.
  void Return(long result) const;

 private:
  explicit HeldCall(int listener) : listener_(listener) {}
  void Answer(seccomp_notif_resp response) const;

  int listener_;
  seccomp_notif request_{};
};

}  // namespace patchvet::launcher
