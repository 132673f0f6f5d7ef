#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace patchvet::dispatch {

// A URL, or git's `user@host:path`, without its user and password.
struct Address {
  // Empty for a local path, and for whatever two programs might read in different ways.
  static std::optional<Address> Parse(std::string_view url);

  bool IsHttp() const { return scheme == "https" || scheme == "http"; }
  // "https://host:port", without a port that is the scheme's usual one.
  std::string Origin() const;

  std::string scheme;  // In lower case, as is `host`.
  std::string host;
  std::string port;
  std::string path;  // With the query, and without slashes at either end.
  bool has_user = false;
};

// For one part of a path or query: '/' is encoded too.
std::string UrlEncode(std::string_view text);
std::string UrlDecode(std::string_view form_value);

// `text` without `token`, the host's other secrets, and the users and passwords of its URLs.
std::string WithoutCredentials(std::string text, std::string_view token = "");

}  // namespace patchvet::dispatch
