#include "sandbox/launcher/call.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <bit>
#include <cerrno>

#include <climits>

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

iovec Remote(uint64_t address, size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

pid_t Call::Process() const {
  return static_cast<pid_t>(ProcNumber("status", "Tgid").value_or(-1));
}

std::string Call::Read(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const iovec local{bytes.data(), size};
  const iovec remote = Remote(address, size);
  bytes.resize(std::max<ssize_t>(process_vm_readv(thread_, &local, 1, &remote, 1, 0), 0));
  return bytes;
}

bool Call::Write(uint64_t address, std::string_view bytes) const {
  const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec remote = Remote(address, bytes.size());
  return process_vm_writev(thread_, &local, 1, &remote, 1, 0) == std::ssize(bytes);
}

std::optional<std::string> Call::Text(int index) const {
  constexpr size_t kUsual = 256;
  for (const size_t size : {kUsual, size_t{PATH_MAX}}) {
    std::string bytes = Read(Argument(index), size);
    if (const size_t end = bytes.find('\0'); end != bytes.npos) {
      bytes.resize(end);
      return bytes;
    }
  }
  return std::nullopt;
}

std::string Call::ProcPath(const std::string& name) const {
  return "/proc/" + std::to_string(thread_) + "/" + name;
}

std::string Call::FolderPath(int folder) const {
  return ProcPath(folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder));
}

std::optional<long> Call::ProcNumber(const std::string& name, const std::string& key) const {
  const std::string text = ReadPath(ProcPath(name));
  const size_t at = text.find("\n" + key + ":");
  if (at == text.npos) return std::nullopt;
  return std::strtol(text.c_str() + at + key.size() + 2, nullptr, 10);
}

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
