#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/status.h"
#include "sandbox/network/address.h"

namespace patchvet {

// Reads a variable of the environment; empty if it is not set.
using Variables = std::function<std::string(const char* name)>;

struct UpstreamProxy {
  Endpoint endpoint;
  std::string authorization;  // The value of Proxy-Authorization, if the URL has credentials.
};

// The proxies that the host itself must use: http_proxy, https_proxy, all_proxy and no_proxy.
class HostProxies {
 public:
  HostProxies() = default;
  explicit HostProxies(const Variables& variables);

  // Empty for a direct connection. An error, which quotes no credential, if the proxy's URL
  // cannot be used.
  absl::StatusOr<std::optional<UpstreamProxy>> For(const Endpoint& target, bool plain_http) const;

 private:
  bool Bypassed(const Endpoint& target) const;

  std::string http_;
  std::string https_;
  std::string no_proxy_;
};

}  // namespace patchvet
