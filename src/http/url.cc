#include "http/url.h"

#include <memory>

#include <re2/re2.h>

#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"
#include "http/curl.h"

namespace patchvet::http {
namespace {

// Frees `text`.
std::string TakeText(char* text) {
  const std::unique_ptr<char, decltype(Curl::free)> owned(text, Curl::Get().free);
  return text != nullptr ? text : "";
}

}  // namespace

absl::StatusOr<Url> Url::Parse(const std::string& text) {
  const Curl& curl = Curl::Get();
  RETURN_IF_ERROR(curl.status);
  const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> parsed(curl.url(), curl.url_cleanup);
  const CURLUcode code = Contains(text, {"\0", 1})
                             ? CURLUE_MALFORMED_INPUT
                             : curl.url_set(parsed.get(), CURLUPART_URL, text.c_str(),
                                            CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS);
  if (code != CURLUE_OK) return InvalidArgument("{}", AsciiLower(curl.url_strerror(code)));
  const auto part = [&](CURLUPart which) {
    char* found = nullptr;
    curl.url_get(parsed.get(), which, &found, CURLU_NO_DEFAULT_PORT);
    return found != nullptr ? std::optional(TakeText(found)) : std::nullopt;
  };
  Url url{.scheme = AsciiLower(part(CURLUPART_SCHEME).value_or("")),
          .host = AsciiLower(part(CURLUPART_HOST).value_or("")),
          .port = part(CURLUPART_PORT).value_or(""),
          .path = part(CURLUPART_PATH).value_or("")};
  if (url.host.empty()) return InvalidArgument("no host");
  if (const auto query = part(CURLUPART_QUERY)) url.path += '?' + *query;
  url.path.erase(url.path.find_last_not_of('/') + 1).erase(0, url.path.find_first_not_of('/'));
  if (const auto user = part(CURLUPART_USER)) url.user = PercentDecode(*user);
  if (const auto password = part(CURLUPART_PASSWORD)) url.password = PercentDecode(*password);
  return url;
}

std::optional<Url> Url::ParseRemote(std::string text) {
  static const LazyRE2 kShort = {R"(^([^/:]+):/?([^/:]))"};
  static const LazyRE2 kAtInLogin = {R"(^([^/]*//[^/?#@]*)@([^/?#]*@))"};
  if (!IsRemote(text)) return std::nullopt;
  RE2::Replace(&text, *kShort, R"(ssh://\1/\2)");
  while (RE2::Replace(&text, *kAtInLogin, R"(\1%40\2)")) continue;
  absl::StatusOr<Url> url = Parse(text);
  return url.ok() ? std::optional(*std::move(url)) : std::nullopt;
}

std::string PercentEncode(const std::string& text) {
  const Curl& curl = Curl::Get();
  if (!curl.status.ok()) return "";
  return TakeText(curl.easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())));
}

std::string WithoutLogin(std::string url) {
  static const LazyRE2 kLogin = {R"(^(https?://)[^/]*@|^([^/]*://[^/:]*):[^/]*(@))"};
  const size_t end = url.find("://");
  if (end >= url.find('/')) return url;
  url.replace(0, end, AsciiLower(url.substr(0, end)));
  RE2::Replace(&url, *kLogin, R"(\1\2\3)");
  return url;
}

std::string WithoutCredentials(std::string text, std::string_view token) {
  static const LazyRE2 kUser = {R"(://[^/\s]*@)"};
  text = ToValidUtf8(Secrets::OfHost().AddKey(token).Mask(text));
  RE2::GlobalReplace(&text, *kUser, "://");
  return text;
}

bool HoldsCredentials(std::string_view url) {
  static const LazyRE2 kUser = {R"(^[^/]*//[^/]*@)"};
  return RE2::PartialMatch({url.data(), url.size()}, *kUser) ||
         !Secrets().Find(url, TextKind::kName).empty();
}

Channel ChannelOf(const std::string& url) {
  static const LazyRE2 kLoopback = {R"(localhost|127(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}|\[::1\])"};
  if (!AsciiLower(url).starts_with("http:")) return Channel::kOther;
  // Git would take "http:/a/b" for a path on the host "http".
  const bool is_plain = url.find("://") == url.find(':') && !Contains(url, "\\");
  return is_plain && RE2::FullMatch(Url::Parse(url).value_or(Url()).host, *kLoopback)
             ? Channel::kLoopback
             : Channel::kExposed;
}

}  // namespace patchvet::http
