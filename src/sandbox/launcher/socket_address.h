#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "sandbox/launcher/held_call.h"

namespace patchvet::launcher {

// Init's own copy of the address in a call of `connect`.
class SocketAddress {
 public:
  explicit SocketAddress(const HeldCall& call) {
    const std::string bytes =
        call.Bytes(1, std::min<size_t>(call.Argument(2) & UINT32_MAX, sizeof storage_));
    std::memcpy(&storage_, bytes.data(), bytes.size());
    size_ = static_cast<socklen_t>(bytes.size());
  }

  int family() const { return storage_.any.ss_family; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const { return size_; }

  bool IsInternet() const { return family() == AF_INET || family() == AF_INET6; }
  uint16_t port() const { return ntohs(storage_.v4.sin_port); }  // Both families have it there.

  // Connecting to the address of all zeros also reaches this machine.
  bool IsLoopback(bool any_of_the_range = true) const {
    const in6_addr& v6 = storage_.v6.sin6_addr;
    if (family() == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&v6))
      return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
    const uint32_t v4 = ntohl(family() == AF_INET ? storage_.v4.sin_addr.s_addr : v6.s6_addr32[3]);
    return v4 == INADDR_ANY || v4 == INADDR_LOOPBACK ||
           (any_of_the_range && v4 >> 24 == IN_LOOPBACKNET);
  }

  // To a port of 127.0.0.1, in the same family.
  void Redirect(uint16_t port) {
    if (family() == AF_INET) {
      storage_.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else {
      inet_pton(AF_INET6, "::ffff:127.0.0.1", &storage_.v6.sin6_addr);
    }
    storage_.v4.sin_port = htons(port);
  }

  // An abstract name starts with NUL.
  std::string UnixName() const {
    const std::string name(
        storage_.local.sun_path,
        std::clamp<size_t>(size_, sizeof(sa_family_t), sizeof(sockaddr_un)) - sizeof(sa_family_t));
    return name.starts_with('\0') ? name : name.substr(0, name.find('\0'));
  }

  void SetUnixPath(const std::string& path) {
    storage_.local = {.sun_family = AF_UNIX};
    path.copy(storage_.local.sun_path, sizeof storage_.local.sun_path - 1);
    size_ = sizeof(sockaddr_un);
  }

  std::string HostAndPort() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const bool v4 = family() == AF_INET;
    inet_ntop(family(),
              v4 ? static_cast<const void*>(&storage_.v4.sin_addr) : &storage_.v6.sin6_addr,
              text.data(), text.size());
    return std::string(v4 ? "" : "[") + text.data() + (v4 ? ":" : "]:") + std::to_string(port());
  }

 private:
  union {
    sockaddr_storage any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  } storage_{};
  socklen_t size_ = 0;
};

}  // namespace patchvet::launcher
