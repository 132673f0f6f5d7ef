// The ports of a run at the process level. Each that it names stands for a free port of the host,
// so the kernel's own rules for addresses, families and SO_REUSEPORT hold within the run.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace patchvet::launcher {

class Ports {
 public:
  Ports();

  // For a socket of init's or of the host's proxy.
  void Assign(uint16_t port, uint16_t real);
  // Finds a real port for `port` if it has none. For 0, a new port that stands for itself.
  // Empty if the host has none left.
  std::optional<uint16_t> Claim(uint16_t port, bool for_binding);

  std::optional<uint16_t> RealOf(uint16_t port) const;
  uint16_t NameOf(uint16_t real) const;

 private:
  // It keeps other runs from choosing a port while no socket is bound to it.
  struct Lease {
    uint16_t real = 0;
    UniqueFd lock;
    bool was_bound = false;
  };

  std::optional<Lease> FindFreePort();
  void EndOldestLease();

  std::map<uint16_t, uint16_t> real_;
  std::map<uint16_t, uint16_t> names_;
  std::deque<Lease> leases_;
  std::minstd_rand random_;
};

// The inodes of the machine's sockets that are at a port, whatever their address. From /proc/net.
std::vector<std::string> TcpListenersOn(uint16_t port);
std::vector<std::string> UdpSocketsOn(uint16_t port);

}  // namespace patchvet::launcher
