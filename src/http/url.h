// URLs as libcurl reads them, and where a key may go.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet::http {

struct Url {
  // For any scheme. The error does not quote `text`, in which any part may be a password.
  static absl::StatusOr<Url> Parse(const std::string& text);
  // Also takes git's `user@host:path`. Empty for a local path.
  static std::optional<Url> ParseRemote(std::string text);

  bool IsHttp() const { return scheme == "https" || scheme == "http"; }
  std::string HostAndPort() const { return port.empty() ? host : host + ':' + port; }
  std::string Origin() const { return scheme + "://" + HostAndPort(); }

  std::string scheme;               // In lower case, as is `host`.
  std::string host;                 // An IPv6 address is in brackets.
  std::string port;                 // Empty if it is the usual one of HTTP or HTTPS.
  std::string path;                 // With the query, and without slashes at either end.
  std::optional<std::string> user;  // These two are decoded.
  std::optional<std::string> password;
};

// For one part of a path or query: '/' is encoded too. Without libcurl it gives nothing.
std::string PercentEncode(const std::string& text);

// As git has it: a colon before any slash makes a URL, or `user@host:path`.
inline bool IsRemote(std::string_view text) { return text.find(':') < text.find('/'); }

// Safe to store and show. SSH keeps its user, who is no secret.
std::string WithoutLogin(std::string url);

// `text` without `token`, the host's other secrets, and the users and passwords of its URLs.
std::string WithoutCredentials(std::string text, std::string_view token = "");

// Whether an HTTP URL has a user, a password, or a key in its query.
bool HoldsCredentials(std::string_view url);

enum class Channel {
  kOther,     // HTTPS, SSH or a path.
  kLoopback,  // Plain HTTP that stays on this machine, unless a proxy takes it.
  kExposed,   // Plain HTTP that others can overhear, or that is not plainly to loopback.
};

Channel ChannelOf(const std::string& url);

}  // namespace patchvet::http
