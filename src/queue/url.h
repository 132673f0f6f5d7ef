#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "http/url.h"

namespace patchvet {

// SCHEME://[USER[:PASSWORD]@]HOST[:PORT][,HOST...][/PATH][?NAME=VALUE&...], with its escapes
// undone. A plain path has the scheme "sqlite".
struct QueueUrl {
  std::string scheme;
  std::string user;
  std::string password;
  std::vector<http::Url> brokers;
  std::string path;
  std::string prefix = "patchvet";  // The parameter that starts every key's or topic's name.
  std::map<std::string, std::string> parameters;  // The others.

  // Without the user, the password and `parameters`.
  std::string Name() const;
};

// No error quotes `text`: in a malformed URL any part may be the password.
absl::StatusOr<QueueUrl> ParseQueueUrl(std::string_view text);

}  // namespace patchvet
