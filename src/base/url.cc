#include "base/url.h"

#include <charconv>

#include "base/text.h"

namespace patchvet {

UrlParts SplitUrl(std::string_view url) {
  UrlParts parts;
  if (const size_t end = url.find("://"); end < url.find('/')) {
    parts.scheme = AsciiLower(url.substr(0, end));
    url.remove_prefix(end + 3);
  }
  const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
  const size_t host = authority.rfind('@') + 1;
  if (host > 0) parts.login = authority.substr(0, host - 1);
  parts.host_and_port = authority.substr(host);
  parts.rest = url.substr(authority.size());
  return parts;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = &text[i] + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

}  // namespace patchvet
