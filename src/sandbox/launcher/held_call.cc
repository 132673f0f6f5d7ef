#include "sandbox/launcher/held_call.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <climits>

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {

std::optional<HeldCall> HeldCall::Receive(int listener) {
  HeldCall call(listener);
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call.request_) != 0) return std::nullopt;
  return call;
}

std::string HeldCall::ProcPath(const std::string& name) const {
  return "/proc/" + std::to_string(thread()) + "/" + name;
}

std::optional<long> HeldCall::ProcNumber(const std::string& name, const std::string& key,
                                         int base) const {
  const std::string text = ReadPath(ProcPath(name));
  const size_t at = text.find("\n" + key + ":");
  if (at == text.npos) return std::nullopt;
  return std::strtol(text.c_str() + at + key.size() + 2, nullptr, base);
}

std::string HeldCall::Bytes(int index, size_t size) const {
  const UniqueFd memory(open(ProcPath("mem").c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(size, '\0');
  const ssize_t count =
      pread(memory.get(), bytes.data(), size, static_cast<off_t>(Argument(index)));
  // If the caller has died, its pid may be another's by now.
  const bool valid = count > 0 && ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &request_.id) == 0;
  bytes.resize(valid ? static_cast<size_t>(count) : 0);
  return bytes;
}

std::optional<std::string> HeldCall::Text(int index) const {
  const std::string bytes = Bytes(index, PATH_MAX);
  const size_t end = bytes.find('\0');
  return end == bytes.npos ? std::nullopt : std::optional(bytes.substr(0, end));
}

UniqueFd HeldCall::Resolve(int folder, std::string path, bool follow) const {
  constexpr std::string_view kSelf = "/proc/self/";
  if (path.starts_with(kSelf)) path = ProcPath(path.substr(kSelf.size()));
  const std::string start = ProcPath(folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder));
  UniqueFd from(open(start.c_str(), O_PATH | O_CLOEXEC));
  if (path.empty()) return from;
  return UniqueFd(openat(from.get(), path.c_str(), O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW)));
}

UniqueFd HeldCall::Borrow(int fd) const {
  const UniqueFd process(
      static_cast<int>(syscall(SYS_pidfd_open, ProcNumber("status", "Tgid").value_or(0), 0)));
  if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &request_.id) != 0) return {};
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

int HeldCall::Give(int fd, int number, bool close_on_exec) const {
  seccomp_notif_addfd gift{
      .id = request_.id,
      .flags = number < 0 ? 0U : static_cast<uint32_t>(SECCOMP_ADDFD_FLAG_SETFD),
      .srcfd = static_cast<uint32_t>(fd),
      .newfd = static_cast<uint32_t>(std::max(number, 0)),
      .newfd_flags = close_on_exec ? uint32_t{O_CLOEXEC} : 0};
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

void HeldCall::Answer(seccomp_notif_resp response) const {
  response.id = request_.id;
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void HeldCall::LetThrough() const { Answer({.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE}); }

void HeldCall::Fail(int error) const { Answer({.error = -error}); }

void HeldCall::Return(long result) const {
  if (result < 0) return Fail(errno);
  Answer({.val = result});
}

}  // namespace patchvet::launcher
