#include "sandbox/network/allow_list.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kMostEntries = 1000;
constexpr std::string_view kLocalhost[] = {"127.0.0.1", "::1"};

}  // namespace

absl::StatusOr<AllowList> AllowList::Parse(const std::vector<std::string>& entries) {
  if (entries.size() > kMostEntries) {
    return InvalidArgument("allow_hosts has {} entries, and may have {}", entries.size(),
                           kMostEntries);
  }
  AllowList list;
  for (const std::string& entry : entries) {
    if (const absl::Status added = list.Add(Trim(entry)); !added.ok()) {
      return InvalidArgument("cannot allow the host `{}`: {}; write it like example.com:443",
                             Abbreviate(entry, 100), Message(added));
    }
  }
  return list;
}

absl::Status AllowList::Add(std::string_view entry) {
  if (Contains(entry, "://")) return InvalidArgument("it is a URL");
  if (Contains(entry, ",")) return InvalidArgument("each host needs an entry of its own");
  ASSIGN_OR_RETURN(const HostAndPort parts, SplitHostAndPort(entry));
  if (parts.port) return Add(parts.host, *parts.port);
  RETURN_IF_ERROR(Add(parts.host, 80));
  return Add(parts.host, 443);
}

absl::Status AllowList::Add(std::string_view host, uint16_t port) {
  if (host == "localhost") {
    for (const std::string_view address : kLocalhost) RETURN_IF_ERROR(Add(address, port));
    return absl::OkStatus();
  }
  if (const std::optional<IpRange> range = IpRange::Parse(host)) {
    ranges_.push_back({*range, port});
    return absl::OkStatus();
  }
  const bool is_domain = host.starts_with("*.");
  if (is_domain) host.remove_prefix(2);
  if (Contains(host, "*")) return InvalidArgument("`*` only stands first, as in *.example.com");
  if (!IsHostName(host)) return InvalidArgument("it is no host name or address");
  names_.push_back({std::string(host), is_domain, port});
  return absl::OkStatus();
}

bool AllowList::ListsAddress(const IpAddress& address, uint16_t port) const {
  return std::ranges::any_of(
      ranges_, [&](const Range& each) { return each.port == port && each.range.Holds(address); });
}

bool AllowList::Lists(const Endpoint& endpoint) const {
  if (endpoint.host == "localhost") return !LoopbackAddresses(endpoint.port).empty();
  if (const auto address = IpAddress::Parse(endpoint.host)) {
    return ListsAddress(*address, endpoint.port);
  }
  return std::ranges::any_of(names_, [&](const Name& each) {
    return each.port == endpoint.port &&
           (each.is_domain ? IsBelowDomain(endpoint.host, each.name) : endpoint.host == each.name);
  });
}

bool AllowList::Opens(const IpAddress& address, uint16_t port) const {
  return address.IsPublic() || ListsAddress(address, port);
}

std::vector<uint16_t> AllowList::LoopbackPorts() const {
  std::set<uint16_t> ports;
  for (const Range& each : ranges_) ports.insert(each.port);
  std::erase_if(ports, [this](uint16_t port) { return LoopbackAddresses(port).empty(); });
  return {ports.begin(), ports.end()};
}

std::vector<IpAddress> AllowList::LoopbackAddresses(uint16_t port) const {
  std::vector<IpAddress> addresses;
  const auto add = [&](const IpAddress& address) {
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  };
  for (const std::string_view text : kLocalhost) {
    if (const IpAddress address = *IpAddress::Parse(text); ListsAddress(address, port))
      add(address);
  }
  for (const Range& each : ranges_) {
    if (each.port == port && each.range.prefix_bits == 128 && each.range.first.IsLoopback()) {
      add(each.range.first);
    }
  }
  return addresses;
}

}  // namespace patchvet
