#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/status.h"
#include "sandbox/network/allow_list.h"
#include "sandbox/network/host_proxies.h"
#include "sandbox/network/resolver.h"
#include "sandbox/network/sockets.h"
#include "sandbox/network/traffic_log.h"

namespace patchvet {

// Decides on one run's connections and carries them, each on its caller's thread.
class Gateway {
 public:
  // What to connect to: the target's checked addresses, or else the host's own proxy.
  struct Route {
    std::vector<IpAddress> addresses;
    std::optional<UpstreamProxy> upstream;
  };

  Gateway(AllowList allowed, HostProxies proxies, LookUp look_up);

  // PermissionDenied has a message that completes "a connection to TARGET, ...".
  absl::StatusOr<Route> FindRoute(const Endpoint& target, bool plain_http);

  // One tunnel, or one request for a URL.
  void ServeProxyClient(int client);
  // Plain TCP, to a listed port of the host's loopback.
  void ServeForwarded(int client, uint16_t port);

  // To be set in this order: the command is gone, so deliver what it sent; give up.
  const Event& ending() const { return ending_; }
  const Event& stop() const { return stop_; }
  TrafficLog& log() { return log_; }

 private:
  absl::StatusOr<UniqueFd> Connect(const Route& route, uint16_t port);
  absl::Status Serve(int client);

  AllowList allowed_;
  HostProxies proxies_;
  Resolver resolver_;
  TrafficLog log_;
  Event ending_;
  Event stop_;
};

}  // namespace patchvet
