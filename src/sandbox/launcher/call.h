#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace patchvet::launcher {

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A system call of the run, whose thread waits for init.
//
// The caller's other threads can change its memory and descriptors meanwhile. So a call that is
// allowed for what they hold must go on with a copy that they cannot change, or be made by init.
class Call {
 public:
  using Arguments = std::array<uint64_t, 6>;

  Call(pid_t thread, int number, const Arguments& arguments)
      : thread_(thread), number_(number), arguments_(arguments) {}

  pid_t thread() const { return thread_; }
  pid_t Process() const;  // -1 if it has gone.
  int number() const { return number_; }
  uint64_t Argument(int index) const { return arguments_[index]; }
  int Integer(int index) const { return static_cast<int>(Argument(index)); }

  // The caller's memory: at most `size` bytes.
  std::string Read(uint64_t address, size_t size) const;
  template <typename T>
  std::optional<T> Read(uint64_t address) const {
    const std::string bytes = Read(address, sizeof(T));
    if (bytes.size() != sizeof(T)) return std::nullopt;
    T value{};
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  bool Write(uint64_t address, std::string_view bytes) const;
  // The string at an argument, without its NUL.
  std::optional<std::string> Text(int index) const;

  // Such as "cwd" or "fd/3", in the caller's folder of /proc.
  std::string ProcPath(const std::string& name) const;
  // The same for the caller's descriptor `folder`, which may be AT_FDCWD.
  std::string FolderPath(int folder) const;
  // The number after "KEY:" in such a file.
  std::optional<long> ProcNumber(const std::string& name, const std::string& key) const;

 private:
  pid_t thread_;
  int number_;
  Arguments arguments_;
};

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
