#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>

#include "base/unique_fd.h"
#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

// A call that the filter's listener holds. That is quick, but cannot change its arguments.
class HeldCall : public Call {
 public:
  // Empty if the caller has gone.
  static std::optional<HeldCall> Receive(int listener);

  void LetThrough() const;
  void Fail(int error) const;
  // As a system call returned it: -1 fails with errno.
  void Return(long result) const;
  // Returns a descriptor of the caller's own for `file`, or fails with errno if that is empty.
  void ReturnFile(const UniqueFd& file, bool close_on_exec) const;

 private:
  HeldCall(int listener, const seccomp_notif& request);
  void Answer(seccomp_notif_resp response) const;

  int listener_;
  uint64_t id_;
};

// Has the caller and init take turns on one core, which makes an answer several times quicker.
// It does nothing before Linux 6.6.
void AnswerOnTheCallersCore(int listener);

}  // namespace patchvet::launcher
