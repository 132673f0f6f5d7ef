#include "sandbox/launcher/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "sandbox/launcher/socket_address.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

constexpr uint16_t kLowest = 10000;  // Programs' fixed ports are mostly below.

// Each takes a descriptor.
size_t MostLeases() { return std::min(256L, sysconf(_SC_OPEN_MAX) / 8); }

// Empty if the address is taken.
UniqueFd BindNew(int type, const SocketAddress& address) {
  UniqueFd bound(socket(address.family(), type | SOCK_CLOEXEC, 0));
  const int no = 0;
  if (address.family() == AF_INET6)
    setsockopt(bound.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  const std::string_view bytes = address.bytes();
  return bind(bound.get(), reinterpret_cast<const sockaddr*>(bytes.data()), bytes.size()) == 0
             ? std::move(bound)
             : UniqueFd();
}

bool IsFree(uint16_t port) {
  const sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  const bool has_v6 = static_cast<bool>(UniqueFd(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  const SocketAddress all(has_v6 ? BytesOf(v6) : BytesOf(v4));
  return BindNew(SOCK_STREAM, all) && BindNew(SOCK_DGRAM, all);
}

// Those that the kernel gives to any program that names none.
std::pair<unsigned long, unsigned long> EphemeralPorts() {
  const std::string range = ReadPath("/proc/sys/net/ipv4/ip_local_port_range");
  char* rest = nullptr;
  const unsigned long first = std::strtoul(range.c_str(), &rest, 10);
  return {first, std::strtoul(rest, nullptr, 10)};
}

using Row = std::vector<std::string>;

// Gives `visit` the rows of a table, until it returns false.
void ReadTable(const std::string& path, const std::function<bool(const Row&)>& visit) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT) Check(-1, "read", path);
  std::array<char, 4096> chunk;
  Row row(1);
  bool heading = true;
  for (ssize_t size = 0; (size = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    for (const char c : std::string_view(chunk.data(), static_cast<size_t>(size))) {
      if (c == '\n') {
        if (!std::exchange(heading, false) && !visit(row)) return;
        row.assign(1, "");
      } else if (c != ' ') {
        row.back() += c;
      } else if (!row.back().empty()) {
        row.emplace_back();
      }
    }
  }
}

std::vector<std::string> SocketsOn(const std::string& table, uint16_t port, bool only_listeners) {
  constexpr size_t kAddress = 1, kState = 3, kInode = 9;
  std::vector<std::string> inodes;
  for (const char* family : {"", "6"}) {
    ReadTable(table + family, [&](const Row& row) {
      // Listeners come first.
      if (row.size() <= kInode || (only_listeners && row[kState] != "0A")) return false;
      if (std::stoul(row[kAddress].substr(row[kAddress].find(':') + 1), nullptr, 16) == port)
        inodes.push_back(row[kInode]);
      return true;
    });
  }
  return inodes;
}

}  // namespace

Ports::Ports() : random_(RandomNumber()) {}

void Ports::Assign(uint16_t port, uint16_t real) {
  real_[port] = real;
  names_[real] = port;
}

std::optional<Ports::Lease> Ports::FindFreePort() {
  constexpr int kTries = 2000;
  const auto [first, last] = EphemeralPorts();
  for (int tries = 0; tries < kTries; ++tries) {
    const uint16_t port = std::uniform_int_distribution<uint16_t>(kLowest)(random_);
    const bool is_ephemeral = first <= port && port <= last;
    if ((is_ephemeral && tries < kTries / 2) || names_.contains(port) || real_.contains(port))
      continue;
    UniqueFd lock = BindNew(
        SOCK_STREAM,
        SocketAddress::Unix(std::string(1, '\0') + "patchvet-port-" + std::to_string(port)));
    if (lock && IsFree(port)) return Lease{port, std::move(lock)};
  }
  return std::nullopt;
}

// A socket may still be bound to it, and must then keep its name.
void Ports::EndOldestLease() {
  const Lease& oldest = leases_.front();
  const uint16_t port = NameOf(oldest.real);
  if (port == oldest.real || !oldest.was_bound) {
    real_.erase(port);
    names_.erase(oldest.real);
  }
  leases_.pop_front();
}

std::optional<uint16_t> Ports::Claim(uint16_t port, bool for_binding) {
  std::optional<uint16_t> real = RealOf(port);
  if (!real) {
    if (leases_.size() >= MostLeases()) EndOldestLease();
    std::optional<Lease> lease = FindFreePort();
    if (!lease) return std::nullopt;
    real = leases_.emplace_back(*std::move(lease)).real;
    Assign(port == 0 ? *real : port, *real);
  }
  if (const auto lease = std::ranges::find(leases_, *real, &Lease::real); lease != leases_.end())
    lease->was_bound |= for_binding;
  return real;
}

std::optional<uint16_t> Ports::RealOf(uint16_t port) const {
  const auto found = real_.find(port);
  return found == real_.end() ? std::nullopt : std::optional(found->second);
}

uint16_t Ports::NameOf(uint16_t real) const {
  const auto found = names_.find(real);
  return found == names_.end() ? real : found->second;
}

std::vector<std::string> TcpListenersOn(uint16_t port) {
  return SocketsOn("/proc/net/tcp", port, /*only_listeners=*/true);
}

std::vector<std::string> UdpSocketsOn(uint16_t port) {
  return SocketsOn("/proc/net/udp", port, /*only_listeners=*/false);
}

}  // namespace patchvet::launcher
