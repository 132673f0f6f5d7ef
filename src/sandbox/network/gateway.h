#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "patchvet/v1/run.pb.h"
#include "sandbox/network/allow_list.h"
#include "sandbox/network/host_proxies.h"
#include "sandbox/network/resolver.h"
#include "sandbox/network/sockets.h"

namespace patchvet {

// What one run connected to and was denied, by address. Past a fixed number of addresses the rest
// share one row. Safe to use from several threads.
class TrafficLog {
 public:
  void Connected(const std::string& address, uint64_t sent, uint64_t received);
  // `reason` completes "the command was denied a connection to ADDRESS, ...".
  void Denied(const std::string& address, const std::string& reason);

  void MoveTo(v1::RunResult& result);

 private:
  std::mutex mutex_;
  std::map<std::string, v1::Connection> connections_;
  std::map<std::string, v1::Violation> denials_;
};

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
