#include "http/plain_http.h"

#include <re2/re2.h>

#include "base/secrets.h"
#include "base/text.h"

namespace patchvet::http {

Channel ChannelOf(std::string_view url) {
  const std::string lower = AsciiLower(url);
  if (!lower.starts_with("http:")) return Channel::kOther;
  // Only what every parser of URLs reads in the same way.
  static const LazyRE2 kLoopback = {
      R"(^http://([^/?#@\\\s]*@)?(localhost|127(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}|\[::1\]))"
      R"((:\d*)?(/|$))"};
  return RE2::PartialMatch(lower, *kLoopback) ? Channel::kLoopback : Channel::kExposed;
}

bool HoldsCredentials(std::string_view url) {
  static const LazyRE2 kUser = {R"(^[^/]*//[^/]*@)"};
  return RE2::PartialMatch({url.data(), url.size()}, *kUser) ||
         !Secrets().Find(url, TextKind::kName).empty();
}

}  // namespace patchvet::http
