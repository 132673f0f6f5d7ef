#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <string>

#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

// Init's own copy of an address.
class SocketAddress {
 public:
  explicit SocketAddress(std::string_view bytes)
      : size_(bytes.copy(reinterpret_cast<char*>(&storage_), sizeof storage_)) {}
  SocketAddress(const Call& call, uint64_t address, socklen_t size)
      : SocketAddress(call.Read(address, std::min<size_t>(size, sizeof storage_))) {}

  // An abstract name starts with NUL, and a path ends with one where it has room.
  static SocketAddress Unix(const std::string& name) {
    const std::string bytes = std::string(BytesOf(sa_family_t{AF_UNIX})) + name +
                              std::string(name.starts_with('\0') ? 0 : 1, '\0');
    return SocketAddress(std::string_view(bytes).substr(0, sizeof(sockaddr_un)));
  }

  int family() const { return storage_.any.ss_family; }
  std::string_view bytes() const { return BytesOf(storage_).substr(0, size_); }

  bool IsInternet() const { return family() == AF_INET || family() == AF_INET6; }
  uint16_t port() const { return ntohs(storage_.v4.sin_port); }  // Both families have it there.

  // Connecting to the address of all zeros also reaches this machine.
  bool IsLoopback() const {
    const in6_addr& v6 = storage_.v6.sin6_addr;
    if (family() == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&v6))
      return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
    const uint32_t v4 = ntohl(family() == AF_INET ? storage_.v4.sin_addr.s_addr : v6.s6_addr32[3]);
    return v4 == INADDR_ANY || v4 >> 24 == IN_LOOPBACKNET;
  }

  void SetPort(uint16_t port) { storage_.v4.sin_port = htons(port); }

  // To 127.0.0.1, in the same family.
  void SetLocalhost() {
    if (family() == AF_INET) {
      storage_.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    } else {
      inet_pton(AF_INET6, "::ffff:127.0.0.1", &storage_.v6.sin6_addr);
    }
  }

  std::string UnixName() const {
    const std::string name(
        storage_.local.sun_path,
        std::clamp<size_t>(size_, sizeof(sa_family_t), sizeof(sockaddr_un)) - sizeof(sa_family_t));
    return name.starts_with('\0') ? name : name.substr(0, name.find('\0'));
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
  size_t size_;
};

}  // namespace patchvet::launcher
