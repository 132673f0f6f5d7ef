#include "sandbox/network/host_proxies.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>

#include <absl/strings/escaping.h>

#include "base/text.h"

namespace patchvet {
namespace {

std::string FirstSet(const Variables& variables, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value(Trim(variables(name))); !value.empty()) return value;
  }
  return "";
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = &text[i] + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

absl::StatusOr<UpstreamProxy> ParseUrl(std::string_view url) {
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    if (AsciiLower(url.substr(0, end)) != "http")
      return Unavailable("it does not start with http://");
    url.remove_prefix(end + 3);
  }
  UpstreamProxy proxy;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    std::string credentials = PercentDecode(url.substr(0, at));
    if (!Contains(url.substr(0, at), ":")) credentials += ':';
    proxy.authorization = "Basic " + absl::Base64Escape(credentials);
    url.remove_prefix(at + 1);
  }
  ASSIGN_OR_RETURN(proxy.endpoint, Endpoint::Parse(url.substr(0, url.find('/')), 80));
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
