#include "sandbox/network/host_proxies.h"

#include <algorithm>
#include <initializer_list>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "base/url.h"

namespace patchvet {
namespace {

std::string FirstSet(const Variables& variables, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value(Trim(variables(name))); !value.empty()) return value;
  }
  return "";
}

absl::StatusOr<UpstreamProxy> ParseUrl(std::string_view text) {
  const UrlParts url = SplitUrl(text);
  if (!url.scheme.empty() && url.scheme != "http")
    return Unavailable("it does not start with http://");
  // People leave the likes of "#" and "/" unescaped in a password.
  const size_t host = text.rfind('@') + 1;
  UpstreamProxy proxy;
  ASSIGN_OR_RETURN(proxy.endpoint, Endpoint::Parse(SplitUrl(text.substr(host)).host_and_port, 80));
  if (host == 0) return proxy;
  const std::string_view login =
      text.substr(0, host - 1).substr(url.scheme.empty() ? 0 : sizeof "http://" - 1);
  proxy.authorization =
      "Basic " + absl::Base64Escape(PercentDecode(login) + (Contains(login, ":") ? "" : ":"));
  return proxy;
}

bool Matches(std::string_view entry, const Endpoint& target) {
  if (entry == "*") return true;
  const absl::StatusOr<HostAndPort> parts = SplitHostAndPort(entry);
  if (!parts.ok() || parts->port.value_or(target.port) != target.port) return false;
  if (const auto address = IpAddress::Parse(target.host)) {
    const std::optional<IpRange> range = IpRange::Parse(parts->host);
    return range && range->Holds(*address);
  }
  std::string_view domain = parts->host;
  if (domain.starts_with('*')) domain.remove_prefix(1);
  if (domain.starts_with('.')) domain.remove_prefix(1);
  return target.host == domain || IsBelowDomain(target.host, domain);
}

}  // namespace

HostProxies::HostProxies(const Variables& variables)
    : http_(FirstSet(variables, {"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"})),
      https_(FirstSet(variables, {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})),
      no_proxy_(FirstSet(variables, {"no_proxy", "NO_PROXY"})) {
  std::ranges::replace(no_proxy_, ' ', ',');
}

bool HostProxies::Bypassed(const Endpoint& target) const {
  const std::optional<IpAddress> address = IpAddress::Parse(target.host);
  if (target.host == "localhost" || (address && address->IsLoopback())) return true;
  return std::ranges::any_of(Split(no_proxy_, ','),
                             [&](std::string_view entry) { return Matches(entry, target); });
}

absl::StatusOr<std::optional<UpstreamProxy>> HostProxies::For(const Endpoint& target,
                                                              bool plain_http) const {
  const std::string& url = plain_http ? http_ : https_;
  if (url.empty() || Bypassed(target)) return std::optional<UpstreamProxy>();
  absl::StatusOr<UpstreamProxy> proxy = ParseUrl(url);
  if (!proxy.ok()) {
    return Unavailable("the host's {} cannot be used: {}",
                       plain_http ? "http_proxy" : "https_proxy", Message(proxy.status()));
  }
  return std::optional(*std::move(proxy));
}

}  // namespace patchvet
