#include "sandbox/network/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kV4Offset = 12;

// From IANA's registries of special-purpose addresses. The ranges for documentation are not here:
// they are not private, and some gateways hand them out in place of public ones.
constexpr std::string_view kSpecialV4[] = {
    "0.0.0.0/8",      "10.0.0.0/8",    "100.64.0.0/10", "127.0.0.0/8",
    "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",  "192.88.99.0/24",
    "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3",
    "168.63.129.16",  // Azure's services for the machine itself.
};
constexpr std::string_view kGlobalV6 = "2000::/3";
constexpr std::string_view kSpecialV6 = "2001::/23";  // Teredo is among these.
constexpr std::string_view kNat64 = "64:ff9b::/96";
constexpr std::string_view kSixToFour = "2002::/16";

bool IsLabel(std::string_view label) {
  return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, [](char letter) {
    return absl::ascii_islower(letter) || absl::ascii_isdigit(letter) || letter == '-' ||
           letter == '_';
  });
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (Contains(text, {"\0", 1})) return std::nullopt;
  const std::string terminated(text);
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1) return FromV4(&v4);
  IpAddress v6;
  if (inet_pton(AF_INET6, terminated.c_str(), v6.bytes.data()) == 1) return v6;
  return std::nullopt;
}

IpAddress IpAddress::FromV4(const void* four_bytes) {
  IpAddress address;
  address.bytes[kV4Offset - 2] = address.bytes[kV4Offset - 1] = 0xff;
  std::memcpy(&address.bytes[kV4Offset], four_bytes, 4);
  return address;
}

bool IpAddress::IsV4() const { return *this == FromV4(&bytes[kV4Offset]); }

bool IpAddress::IsLoopback() const {
  return IsV4() ? bytes[kV4Offset] == 127 : *this == Parse("::1");
}

bool IpAddress::IsPublic() const {
  const auto is_in = [this](std::string_view range) { return IpRange::Parse(range)->Holds(*this); };
  if (IsV4()) return std::ranges::none_of(kSpecialV4, is_in);
  if (is_in(kNat64)) return FromV4(&bytes[kV4Offset]).IsPublic();
  if (is_in(kSixToFour)) return FromV4(&bytes[2]).IsPublic();
  return is_in(kGlobalV6) && !is_in(kSpecialV6);
}

std::string IpAddress::Text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(IsV4() ? AF_INET : AF_INET6, &bytes[IsV4() ? kV4Offset : 0], text.data(), text.size());
  return text.data();
}

std::optional<IpRange> IpRange::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> first = IpAddress::Parse(text.substr(0, slash));
  if (!first) return std::nullopt;
  if (slash == std::string_view::npos) return IpRange{*first};
  const unsigned skipped = Contains(text, ":") ? 0 : 96;
  const std::optional<uint64_t> bits = ParseNumber(text.substr(slash + 1));
  if (!bits || *bits > 128 - skipped) return std::nullopt;
  return IpRange{*first, skipped + static_cast<unsigned>(*bits)};
}

bool IpRange::Holds(const IpAddress& address) const {
  if (first.IsV4() != address.IsV4()) return false;
  for (unsigned bit = 0; bit < prefix_bits; ++bit) {
    if (((first.bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

absl::StatusOr<HostAndPort> SplitHostAndPort(std::string_view text) {
  std::string_view host = text;
  std::string_view rest;
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    if (close == std::string_view::npos) return InvalidArgument("its bracket is not closed");
    host = text.substr(1, close - 1);
    rest = text.substr(close + 1);
    if (!IpRange::Parse(host)) return InvalidArgument("its brackets hold no IPv6 address");
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    rest = text.substr(host.size());
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  if (rest.empty()) return HostAndPort{AsciiLower(host)};
  const uint64_t port = rest.starts_with(':') ? ParseNumber(rest.substr(1)).value_or(0) : 0;
  if (port == 0 || port > UINT16_MAX) {
    return InvalidArgument("its port is not a number from 1 to 65535");
  }
  return HostAndPort{AsciiLower(host), static_cast<uint16_t>(port)};
}

bool IsHostName(std::string_view lower_case) {
  if (lower_case.empty() || lower_case.size() > 253) return false;
  const std::vector<std::string_view> labels = Split(lower_case, '.');
  return std::ranges::all_of(labels, IsLabel) &&
         !std::ranges::all_of(labels.back(), absl::ascii_isdigit) &&
         !labels.back().starts_with("0x");
}

bool IsBelowDomain(std::string_view name, std::string_view domain) {
  return name.size() > domain.size() && name.ends_with(domain) &&
         name[name.size() - domain.size() - 1] == '.';
}

absl::StatusOr<Endpoint> Endpoint::Parse(std::string_view text,
                                         std::optional<uint16_t> default_port) {
  ASSIGN_OR_RETURN(const HostAndPort parts, SplitHostAndPort(text));
  const std::optional<uint16_t> port = parts.port ? parts.port : default_port;
  if (!port) return InvalidArgument("it has no port");
  if (const auto address = IpAddress::Parse(parts.host)) return Endpoint{address->Text(), *port};
  if (!IsHostName(parts.host)) return InvalidArgument("it is no host name or address");
  return Endpoint{parts.host, *port};
}

std::string Endpoint::Text() const {
  return Contains(host, ":") ? fmt::format("[{}]:{}", host, port)
                             : fmt::format("{}:{}", host, port);
}

}  // namespace patchvet
