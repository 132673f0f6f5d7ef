// Messages with descriptors, over SOCK_SEQPACKET. Both the library and the launcher compile this,
// from the same source at the same time, so the format has no version.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/unique_fd.h"

namespace patchvet::wire {

// A structure lists its members by a function `void Fields(auto& visit)`.
class Writer {
 public:
  void operator()(auto&... values) { (Put(values), ...); }

  std::string bytes;

 private:
  template <typename T>
  void Put(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.Fields(*this); }) {
      value.Fields(*this);
    } else {
      uint64_t size = value.size();
      Put(size);
      if constexpr (std::is_same_v<T, std::string>) {
        bytes += value;
      } else {
        for (auto& item : value) Put(item);
      }
    }
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  void operator()(auto&... values) { (Get(values), ...); }
  bool Complete() const { return ok_ && bytes_.empty(); }

 private:
  void Take(void* out, size_t size) {
    ok_ = ok_ && size <= bytes_.size();
    if (!ok_) return;
    std::memcpy(out, bytes_.data(), size);
    bytes_.remove_prefix(size);
  }

  template <typename T>
  void Get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      Take(&value, sizeof value);
    } else if constexpr (requires { value.Fields(*this); }) {
      value.Fields(*this);
    } else {
      uint64_t size = 0;
      Get(size);
      ok_ = ok_ && size <= bytes_.size();
      value.resize(ok_ ? size : 0);
      if constexpr (std::is_same_v<T, std::string>) {
        Take(value.data(), value.size());
      } else {
        for (auto& item : value) Get(item);
      }
    }
  }

  std::string_view bytes_;
  bool ok_ = true;
};

struct Packet {
  char type = 0;
  std::string payload;
  std::vector<UniqueFd> fds;

  template <typename T>
  std::optional<T> As() const {
    T message;
    Reader reader(payload);
    message.Fields(reader);
    if (type != T::kType || !reader.Complete()) return std::nullopt;
    return message;
  }
};

// On failure, errno says why. A payload may have any size.
bool SendPacket(int socket, char type, std::string_view payload, std::vector<int> fds = {});

// Blocks. Empty if the other side has gone, or with EMFILE if its descriptors found no room.
std::optional<Packet> Receive(int socket);

template <typename T>
bool Send(int socket, T message, std::vector<int> fds = {}) {
  Writer writer;
  message.Fields(writer);
  return SendPacket(socket, T::kType, writer.bytes, std::move(fds));
}

}  // namespace patchvet::wire
