#include "http/client.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/file_system.h"
#include "base/json_shape.h"
#include "base/secrets.h"
#include "base/text.h"
#include "http/curl.h"
#include "http/url.h"

namespace patchvet::http {
namespace {

constexpr size_t kLargestResponse = 64 << 20;
constexpr long kConnectMilliseconds = 30'000;

size_t TakeBody(const char* bytes, size_t /*one*/, size_t size, Response* response) {
  if (response->body.size() + size > kLargestResponse) return 0;
  response->body.append(bytes, size);
  return size;
}

size_t TakeHeader(const char* bytes, size_t /*one*/, size_t size, Response* response) {
  const std::string_view line(bytes, size);
  if (const size_t colon = line.find(':'); colon != line.npos) {
    const std::string name = AsciiLower(line.substr(0, colon));
    std::string& value = response->headers.by_name[name];
    // `link` is a list, in any number of lines.
    value = name == "link" && !value.empty() ? value + ", " : "";
    value += Trim(line.substr(colon + 1));
  }
  return size;
}

int AskToStop(const std::stop_token* stop, curl_off_t /*unused*/, curl_off_t /*unused*/,
              curl_off_t /*unused*/, curl_off_t /*unused*/) {
  return stop->stop_requested() ? 1 : 0;
}

bool IsKey(std::string_view header) {
  const std::string name = AsciiLower(header.substr(0, header.find(':')));
  return name == "authorization" || IsSecretName(name);
}

bool MayPass(CURLcode code) {
  constexpr CURLcode kPassing[] = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,
                                   CURLE_OPERATION_TIMEDOUT,   CURLE_PARTIAL_FILE,
                                   CURLE_GOT_NOTHING,          CURLE_SEND_ERROR,
                                   CURLE_RECV_ERROR,           CURLE_HTTP2,
                                   CURLE_HTTP2_STREAM,         CURLE_SSL_CONNECT_ERROR};
  return std::ranges::count(kPassing, code) > 0;
}

}  // namespace

std::optional<std::chrono::milliseconds> Response::RetryAfter() const {
  constexpr double kLongest = 1e9;
  for (const auto& [name, unit] :
       {std::pair("retry-after-ms", 1.0), std::pair("retry-after", 1000.0)}) {
    const std::string text = headers[name];
    if (text.empty()) continue;
    double number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ptr !=
        text.data() + text.size()) {
      const time_t date = Curl::Get().status.ok() ? Curl::Get().getdate(text.c_str(), nullptr) : -1;
      if (date < 0) continue;
      number = difftime(date, time(nullptr));
    }
    if (std::isfinite(number))
      return std::chrono::milliseconds(std::lround(std::clamp(number * unit, 0.0, kLongest)));
  }
  return std::nullopt;
}

std::optional<Document> Response::Json() const {
  return JsonShape::Of(body).IsModest() ? ParseJson(ToValidUtf8(body)) : std::nullopt;
}

absl::StatusOr<Response> Send(const Request& request, const std::stop_token& stop,
                              Response* partial) {
  RETURN_IF_ERROR(Curl::Get().status);
  const Channel channel = ChannelOf(request.url);
  const bool has_key = HoldsCredentials(request.url) || std::ranges::any_of(request.headers, IsKey);
  if (has_key && channel == Channel::kExposed)
    return absl::FailedPreconditionError("no key is sent over plain HTTP; use HTTPS");
  const Curl& curl = Curl::Get();
  const std::unique_ptr<CURL, decltype(curl.easy_cleanup)> owned(curl.easy_init(),
                                                                 curl.easy_cleanup);
  std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(
      curl.slist_append(nullptr, "Expect:"), curl.slist_free_all);
  if (!owned || !headers) return Unavailable("libcurl cannot start");
  for (const std::string& header : request.headers) {
    if (header.find_first_of("\r\n") != header.npos)
      return absl::FailedPreconditionError("a header holds a line end");
    curl.slist_append(headers.get(), header.c_str());
  }

  Response response;
  std::array<char, CURL_ERROR_SIZE> detail{};
  const auto set = [&](CURLoption option, auto value) {
    curl.easy_setopt(owned.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  if (channel == Channel::kLoopback) set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_HTTPHEADER, headers.get());
  if (request.method != "GET") {
    set(CURLOPT_POSTFIELDS, request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  set(CURLOPT_USERAGENT, "patchvet");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()) * (request.streams ? 12 : 1));
  if (request.streams) {
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME,
        static_cast<long>(std::chrono::ceil<std::chrono::seconds>(request.timeout).count()));
  }
  set(CURLOPT_CONNECTTIMEOUT_MS, kConnectMilliseconds);
  set(CURLOPT_TCP_KEEPALIVE, 1L);  // A model may think for minutes, and idle connections get cut.
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_WRITEFUNCTION, &TakeBody);
  set(CURLOPT_WRITEDATA, &response);
  set(CURLOPT_HEADERFUNCTION, &TakeHeader);
  set(CURLOPT_HEADERDATA, &response);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &AskToStop);
  set(CURLOPT_XFERINFODATA, &stop);
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const std::string file = HostVariable(variable); !file.empty())
      set(CURLOPT_CAINFO, file.c_str());
  }

  const CURLcode code = curl.easy_perform(owned.get());
  if (stop.stop_requested()) return Cancelled();
  curl.easy_getinfo(owned.get(), CURLINFO_RESPONSE_CODE, &response.status);
  if (code != CURLE_OK) {
    curl_off_t sent = 0;
    curl.easy_getinfo(owned.get(), CURLINFO_SIZE_UPLOAD_T, &sent);
    response.timed_out = code == CURLE_OPERATION_TIMEDOUT && sent > 0;
    if (partial != nullptr) *partial = std::move(response);
    return Error(
        MayPass(code) ? absl::StatusCode::kUnavailable : absl::StatusCode::kFailedPrecondition,
        "{}", detail[0] != 0 ? detail.data() : curl.easy_strerror(code));
  }
  return response;
}

}  // namespace patchvet::http
