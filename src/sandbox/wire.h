// Messages with descriptors, over SOCK_SEQPACKET. Both the library and the launcher compile this.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "base/wire.h"

namespace patchvet::wire {

struct Packet {
  char type = 0;
  std::string payload;
  std::vector<UniqueFd> fds;

  template <typename T>
  std::optional<T> As() const {
    T message;
    Reader reader(payload);
    message.Fields(reader);
    if (type != T::kType || !reader.ok() || !reader.done()) return std::nullopt;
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
  return SendPacket(socket, T::kType, writer.bytes(), std::move(fds));
}

}  // namespace patchvet::wire
