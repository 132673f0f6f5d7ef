#include "queue/url.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/url.h"

namespace patchvet {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

absl::Status Malformed(std::string_view what) {
  return InvalidArgument(
      "the queue's URL has {}; in a password, write %, /, ? and & as %25, %2F, %3F and %26", what);
}

bool IsWord(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.find(c) != kNowhere;
  });
}

absl::StatusOr<std::string> Unescape(std::string_view text) {
  std::string plain = PercentDecode(text);
  if (plain.size() + 2 * std::ranges::count(text, '%') == text.size()) return plain;
  return Malformed("a % without two hexadecimal digits");
}

absl::Status ParseParameters(std::string_view query, QueueUrl& url) {
  for (const std::string_view parameter : Split(query, '&')) {
    if (parameter.empty()) continue;
    const auto [name, escaped] = SplitOnce(parameter, "=");
    if (name == parameter) return Malformed("a parameter without a value");
    ASSIGN_OR_RETURN(const std::string value, Unescape(escaped));
    if (!IsWord(name, "._")) return Malformed("a bad parameter");
    (name == "prefix" ? url.prefix : url.parameters[std::string(name)]) = value;
  }
  if (!IsWord(url.prefix, ".-_:") || url.prefix.size() > 200) {
    return InvalidArgument("the queue's prefix must be up to 200 letters, digits and . - _ :");
  }
  return absl::OkStatus();
}

}  // namespace

std::string QueueUrl::Name() const {
  if (brokers.empty()) return fmt::format("{}://{}", scheme, path);
  std::vector<std::string> addresses;
  addresses.reserve(brokers.size());
  for (const http::Url& broker : brokers) addresses.push_back(broker.HostAndPort());
  return fmt::format("{}://{}/{}?prefix={}", scheme, Join(addresses, ","), path, prefix);
}

absl::StatusOr<QueueUrl> ParseQueueUrl(std::string_view text) {
  QueueUrl url{.scheme = "sqlite"};
  text = Trim(text);
  if (const size_t colon = text.find(':'); colon < text.find('/')) {
    if (!text.substr(colon).starts_with("://")) {
      return InvalidArgument("the queue must be a path, or a URL such as redis://HOST:PORT");
    }
    url.scheme = AsciiLower(text.substr(0, colon));
    text.remove_prefix(colon + 3);
  }
  if (url.scheme == "sqlite") {
    if (text.empty()) return InvalidArgument("the queue's path is empty");
    url.path = text;
    return url;
  }
  const auto [location, query] = SplitOnce(text, "?");
  const auto [authority, path] = SplitOnce(location, "/");
  url.path = path;
  if (!url.path.empty() && !IsWord(url.path, ".-_")) return Malformed("a bad path");
  // libcurl takes no list of hosts, nor a password with a bare @ or #, so it gets each host alone.
  const size_t at = authority.rfind('@');
  for (const std::string_view address : Split(authority.substr(at + 1), ',')) {
    absl::StatusOr<http::Url> broker = http::Url::Parse(fmt::format("broker://{}", address));
    if (absl::IsFailedPrecondition(broker.status())) return broker.status();
    if (!broker.ok() || broker->port == "0") return Malformed("a bad host or port");
    url.brokers.push_back(*std::move(broker));
  }
  const auto [user, password] = SplitOnce(at == kNowhere ? "" : authority.substr(0, at), ":");
  ASSIGN_OR_RETURN(url.password, Unescape(password));
  ASSIGN_OR_RETURN(url.user, Unescape(user));
  RETURN_IF_ERROR(ParseParameters(query, url));
  return url;
}

}  // namespace patchvet
