#pragma once

#include <string>
#include <string_view>

namespace patchvet {

// The parts of "SCHEME://LOGIN@HOST_AND_PORT/REST". Any text splits; nothing is checked or decoded.
struct UrlParts {
  std::string scheme;      // In lower case. Empty without "://".
  std::string_view login;  // "USER" or "USER:PASSWORD", up to the last "@" of the authority.
  std::string_view host_and_port;
  std::string_view rest;  // From the first "/", "?" or "#" on.
};
UrlParts SplitUrl(std::string_view url);

// A "%" without two hexadecimal digits stands for itself, and so does "+".
std::string PercentDecode(std::string_view text);

}  // namespace patchvet
