// All that the tracer knows of processors.
#pragma once

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

// The kernel's own errors for a call that a signal has interrupted. It is made again after the
// handler: the first only if that has SA_RESTART, and the second always.
inline constexpr int kRestartIfAsked = 512;
inline constexpr int kRestart = 513;

// Those of a thread that is stopped at a system call.
class Registers {
 public:
  explicit Registers(pid_t thread) : thread_(thread) { Transfer(PTRACE_GETREGSET); }
  void Store() { Transfer(PTRACE_SETREGSET); }

#if defined(__x86_64__)
  auto& number() { return values_.orig_rax; }
  auto& result() { return values_.rax; }
  auto& argument(int index) {
    return *std::array{&values_.rdi, &values_.rsi, &values_.rdx,
                       &values_.r10, &values_.r8,  &values_.r9}[index];
  }
  // For registers that were read as a call began: the thread will make it again.
  void Rewind() {
    values_.rip -= 2;
    values_.rax = values_.orig_rax;
  }
#elif defined(__aarch64__)
  auto& number() { return number_; }
  auto& result() { return values_.regs[0]; }
  auto& argument(int index) { return values_.regs[index]; }
  void Rewind() { values_.pc -= 4; }
#else
#error "The launcher supports x86-64 and AArch64."
#endif

  Call AsCall() {
    Call::Arguments arguments{};
    for (int i = 0; i < std::ssize(arguments); ++i) arguments[i] = argument(i);
    return {thread_, static_cast<int>(number()), arguments};
  }

 private:
  void Transfer(auto request) {
    iovec general{&values_, sizeof values_};
    ptrace(request, thread_, NT_PRSTATUS, &general);
#ifdef __aarch64__
    iovec number{&number_, sizeof number_};
    ptrace(request, thread_, NT_ARM_SYSTEM_CALL, &number);
#endif
  }

  pid_t thread_;
  user_regs_struct values_{};
#ifdef __aarch64__
  int number_ = 0;
#endif
};

}  // namespace patchvet::launcher
