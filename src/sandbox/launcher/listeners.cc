#include "sandbox/launcher/listeners.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

UniqueFd BindToLoopback(int type, uint16_t port) {
  UniqueFd bound(Check(socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket"));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Check(bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "bind the port", std::to_string(port));
  return bound;
}

// For every loopback address of both families. Empty on a host without IPv6.
UniqueFd BindToAll(uint16_t port) {
  UniqueFd bound(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  return bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(bound)
             : UniqueFd();
}

}  // namespace

std::vector<UniqueFd> OpenListeners(const protocol::Build& build, bool own_network) {
  std::vector<UniqueFd> listeners;
  if (!build.proxy) return listeners;
  for (const uint16_t port : build.forwarded_ports) {
    UniqueFd bound = own_network ? BindToAll(port) : UniqueFd();
    listeners.push_back(bound ? std::move(bound)
                              : BindToLoopback(SOCK_STREAM, own_network ? port : 0));
  }
  // After the others, so that it takes none of their ports.
  listeners.insert(listeners.begin(), BindToLoopback(SOCK_STREAM, 0));
  for (const UniqueFd& listener : listeners) Check(listen(listener.get(), SOMAXCONN), "listen");
  return listeners;
}

UniqueFd OpenNameServer(bool own_network) {
  return BindToLoopback(SOCK_DGRAM, own_network ? kNamePort : 0);
}

// RFC 1035, section 4.1: a header of 12 bytes, then the name as counted labels, a type and a class.
std::string RefuseName(int name_server) {
  constexpr size_t kHeader = 12;
  constexpr size_t kAfterName = 5;
  std::array<unsigned char, 512> message{};
  sockaddr_in asker{};
  socklen_t asker_size = sizeof asker;
  auto* generic = reinterpret_cast<sockaddr*>(&asker);
  const auto size = static_cast<size_t>(std::max<ssize_t>(
      recvfrom(name_server, message.data(), message.size(), 0, generic, &asker_size), 0));
  std::string name;
  size_t at = kHeader;
  for (; at < size && message[at] != 0 && at + message[at] < size; at += message[at] + 1) {
    name.append(name.empty() ? "" : ".")
        .append(reinterpret_cast<const char*>(&message[at + 1]), message[at]);
  }
  if (at + kAfterName > size || (message[2] & 0x80) != 0) return "";
  message[2] |= 0x80;  // A response,
  message[3] = 0x83;   // from a recursive server: no such name.
  std::fill(&message[6], &message[kHeader], 0);
  sendto(name_server, message.data(), at + kAfterName, 0, generic, asker_size);
  return name;
}

}  // namespace patchvet::launcher
