// The sockets through which a run reaches the host's proxy, or asks for names.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// For Ready: none, or the proxy's and one for each forwarded port. In a network namespace those
// have the very ports. On the host's own loopback they have any, and the broker redirects.
std::vector<UniqueFd> OpenListeners(const protocol::Build& build, bool own_network);

inline constexpr uint16_t kNamePort = 53;

// A name server that knows no name, and so shows what the run looked for.
UniqueFd OpenNameServer(bool own_network);
// Answers one query, and returns its name, if it has one.
std::string RefuseName(int name_server);

}  // namespace patchvet::launcher
