#include "dispatch/address.h"

#include <charconv>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/secrets.h"
#include "base/status.h"
#include "base/text.h"

namespace patchvet::dispatch {

std::optional<Address> Address::Parse(std::string_view url) {
  static const LazyRE2 kUrl = {
      R"(([a-zA-Z+]+)://([^/?#@\\\s]*@)?([\w.-]+|\[[[:xdigit:]:.]+\])(?::(\d*))?(?:/+(\S*?))?/*)"};
  static const LazyRE2 kShort = {R"(([^/:@\s]+@)?([\w.-]+):/?([^/:\s]\S*?)/*)"};
  const std::string text(url);
  Address address;
  std::string user;
  if (!RE2::FullMatch(text, *kUrl, &address.scheme, &user, &address.host, &address.port,
                      &address.path)) {
    if (!RE2::FullMatch(text, *kShort, &user, &address.host, &address.path)) return std::nullopt;
    address.scheme = "ssh";
  }
  address.scheme = AsciiLower(address.scheme);
  address.host = AsciiLower(address.host);
  address.has_user = !user.empty();
  if (address.IsHttp() && address.port == (address.scheme == "https" ? "443" : "80"))
    address.port.clear();
  return address;
}

std::string Address::Origin() const {
  return fmt::format("{}://{}{}{}", scheme, host, port.empty() ? "" : ":", port);
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || Contains("-._~", {&c, 1})) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string UrlDecode(std::string_view form_value) {
  std::string decoded;
  for (size_t i = 0; i < form_value.size(); ++i) {
    const char* at = &form_value[i];
    unsigned char byte = 0;
    if (*at == '%' && i + 2 < form_value.size() &&
        std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += *at == '+' ? ' ' : *at;
    }
  }
  return decoded;
}

std::string WithoutCredentials(std::string text, std::string_view token) {
  static const LazyRE2 kUser = {R"(://[^/\s]*@)"};
  text = ToValidUtf8(Secrets::OfHost().AddKey(token).Mask(text));
  RE2::GlobalReplace(&text, *kUser, "://");
  return text;
}

}  // namespace patchvet::dispatch
