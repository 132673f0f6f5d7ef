#include "sandbox/launcher/held_call.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <bit>
#include <cerrno>

namespace patchvet::launcher {

HeldCall::HeldCall(int listener, const seccomp_notif& request)
    : Call(static_cast<pid_t>(request.pid), request.data.nr,
           std::bit_cast<Arguments>(request.data.args)),
      listener_(listener),
      id_(request.id) {}

std::optional<HeldCall> HeldCall::Receive(int listener) {
  seccomp_notif request{};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return std::nullopt;
  return HeldCall(listener, request);
}

void HeldCall::Answer(seccomp_notif_resp response) const {
  response.id = id_;
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void HeldCall::LetThrough() const { Answer({.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE}); }

void HeldCall::Fail(int error) const { Answer({.error = -error}); }

void HeldCall::Return(long result) const {
  if (result < 0) return Fail(errno);
  Answer({.val = result});
}

void HeldCall::ReturnFile(const UniqueFd& file, bool close_on_exec) const {
  seccomp_notif_addfd gift{.id = id_,
                           .srcfd = static_cast<uint32_t>(file.get()),
                           .newfd_flags = close_on_exec ? uint32_t{O_CLOEXEC} : 0};
  Return(file ? ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) : -1);
}

void AnswerOnTheCallersCore(int listener) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, uint64_t);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(listener, kSetFlags, kSyncWakeUp);
}

}  // namespace patchvet::launcher
