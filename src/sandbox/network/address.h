// Addresses and host names as values. Nothing here touches the network.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet {

// IPv4 is held in its IPv4-mapped form, so that both ways to write an address compare equal.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  // Dotted decimal or IPv6, without brackets.
  static std::optional<IpAddress> Parse(std::string_view text);
  static IpAddress FromV4(const void* four_bytes);

  bool IsV4() const;
  bool IsLoopback() const;
  // False for loopback, private, link-local, multicast and reserved addresses, and for the IPv6
  // forms that carry such an IPv4 address.
  bool IsPublic() const;
  std::string Text() const;

  auto operator<=>(const IpAddress&) const = default;
};

struct IpRange {
  IpAddress first;
  unsigned prefix_bits = 128;

  // "10.0.0.0/8", "fd00::/8", or one address.
  static std::optional<IpRange> Parse(std::string_view text);

  bool Holds(const IpAddress& address) const;
};

struct HostAndPort {
  std::string host;  // In lower case, without brackets or a final dot. Not yet checked.
  std::optional<uint16_t> port;
};

// Splits "HOST", "HOST:PORT", "[IPV6]:PORT" and a bare IPv6 address.
absl::StatusOr<HostAndPort> SplitHostAndPort(std::string_view text);

// Refuses the likes of "2130706433" and "0x7f.1", which resolvers take for addresses.
bool IsHostName(std::string_view lower_case);

// Whether `name` ends with a dot and `domain`.
bool IsBelowDomain(std::string_view name, std::string_view domain);

// Where a command wants to connect.
struct Endpoint {
  std::string host;  // A host name, or an address in its shortest form.
  uint16_t port = 0;

  static absl::StatusOr<Endpoint> Parse(std::string_view text,
                                        std::optional<uint16_t> default_port = std::nullopt);

  std::string Text() const;
};

}  // namespace patchvet
