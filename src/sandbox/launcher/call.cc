#include "sandbox/launcher/call.h"

#include <sys/uio.h>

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

}  // namespace patchvet::launcher
