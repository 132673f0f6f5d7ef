// Which sockets of the machine are at a port, read from /proc/net.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace patchvet::launcher {

// The inodes of those that listen there, whatever their address.
std::vector<std::string> TcpListenersOn(uint16_t port);
std::vector<std::string> UdpSocketsOn(uint16_t port);

}  // namespace patchvet::launcher
