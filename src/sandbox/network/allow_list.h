#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "sandbox/network/address.h"

namespace patchvet {

// The hosts and ports that a command may connect to. docs/reference/network.md gives the rules.
class AllowList {
 public:
  // Entries are "HOST:PORT", or "HOST" for ports 80 and 443. HOST is a name, "*." and a domain,
  // an address, or a range of them. InvalidArgument names the entry and what is wrong with it.
  static absl::StatusOr<AllowList> Parse(const std::vector<std::string>& entries);

  // Whether the name or address is listed with that port. Only then may a name be resolved.
  bool Lists(const Endpoint& endpoint) const;

  // Whether a listed name may lead to `address`: it is public, or is itself listed.
  bool Opens(const IpAddress& address, uint16_t port) const;

  // The ports that are listed with an address of the host's loopback: sorted, each once.
  std::vector<uint16_t> LoopbackPorts() const;
  std::vector<IpAddress> LoopbackAddresses(uint16_t port) const;

 private:
  struct Name {
    std::string name;
    bool is_domain = false;  // It stands for the names below it.
    uint16_t port = 0;
  };
  struct Range {
    IpRange range;
    uint16_t port = 0;
  };

  absl::Status Add(std::string_view entry);
  absl::Status Add(std::string_view host, uint16_t port);
  bool ListsAddress(const IpAddress& address, uint16_t port) const;

  std::vector<Name> names_;
  std::vector<Range> ranges_;
};

}  // namespace patchvet
