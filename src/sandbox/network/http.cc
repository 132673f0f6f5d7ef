#include "sandbox/network/http.h"

#include <algorithm>
#include <array>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "base/url.h"

namespace patchvet {
namespace {

namespace beast = boost::beast::http;

constexpr std::string_view kHeadersOfOneHop[] = {
    "connection",         "keep-alive", "proxy-connection", "proxy-authorization",
    "proxy-authenticate", "te",         "upgrade",
};

std::string_view View(boost::beast::string_view text) { return {text.data(), text.size()}; }

bool IsForOneHop(std::string_view name) {
  return std::ranges::count(kHeadersOfOneHop, AsciiLower(name)) > 0;
}

}  // namespace

std::optional<size_t> HttpHeadSize(std::string_view bytes) {
  for (size_t at = bytes.find('\n'); at != std::string_view::npos; at = bytes.find('\n', at + 1)) {
    if (bytes.substr(at + 1).starts_with('\n')) return at + 2;
    if (bytes.substr(at + 1).starts_with("\r\n")) return at + 3;
  }
  return std::nullopt;
}

int HttpStatus(std::string_view head) {
  constexpr size_t kStart = sizeof "HTTP/1.1";
  if (!head.starts_with("HTTP/1.") || head.size() < kStart) return 0;
  return static_cast<int>(ParseNumber(head.substr(kStart, 3)).value_or(0));
}

struct ProxyRequest::Parser : beast::request_parser<beast::buffer_body> {};

absl::StatusOr<ProxyRequest> ProxyRequest::Parse(std::string_view head) {
  ProxyRequest request;
  Parser& parser = *(request.parser_ = std::make_shared<Parser>());
  parser.header_limit(kLargestHttpHead);
  parser.body_limit(UINT64_MAX);
  boost::system::error_code error;
  parser.put(boost::asio::const_buffer(head.data(), head.size()), error);
  // The parser would join a header's folded lines.
  if (error || !parser.is_header_done() || Contains(head, "\n ") || Contains(head, "\n\t")) {
    return InvalidArgument("malformed request{}", error ? ": " + error.message() : "");
  }
  const auto& message = parser.get();
  const size_t codings = message.count(beast::field::transfer_encoding);
  if (codings > 0 &&
      (codings > 1 || message.version() != 11 ||
       !boost::beast::iequals(message[beast::field::transfer_encoding], "chunked"))) {
    return InvalidArgument("unusable transfer-encoding");
  }
  request.method_ = View(message.method_string());
  // The host's own proxy would echo a TRACE, with the credentials that we add.
  const std::string method = AsciiLower(request.method_);
  if (method == "trace" || method == "track" || (method == "connect" && !request.IsTunnel())) {
    return InvalidArgument("this proxy does not pass on {}", request.method_);
  }
  RETURN_IF_ERROR(request.ReadTarget(View(message.target())));
  return request;
}

absl::Status ProxyRequest::ReadTarget(std::string_view target) {
  std::optional<uint16_t> default_port;
  if (!IsTunnel()) {
    const UrlParts url = SplitUrl(SplitOnce(target, "#").first);
    if (url.scheme != "http") {
      return InvalidArgument("this proxy takes CONNECT, and requests for http:// URLs");
    }
    path_ = fmt::format("{}{}", url.rest.starts_with('/') ? "" : "/", url.rest);
    target = url.host_and_port;
    default_port = 80;
  }
  absl::StatusOr<Endpoint> endpoint = Endpoint::Parse(target, default_port);
  if (!endpoint.ok()) return InvalidArgument("bad target: {}", Message(endpoint.status()));
  target_ = *std::move(endpoint);
  return absl::OkStatus();
}

std::string ProxyRequest::Authority() const {
  const std::string text = target_.Text();
  return target_.port == 80 && !IsTunnel() ? text.substr(0, text.rfind(':')) : text;
}

std::string ProxyRequest::Head(std::string_view target, std::string_view more) const {
  std::string head = fmt::format("{} {} HTTP/1.{}\r\nHost: {}\r\n{}", method_, target,
                                 parser_->get().version() % 10, Authority(), more);
  if (IsTunnel()) return head + "\r\n";
  for (const auto& header : parser_->get()) {
    if (header.name() == beast::field::host || header.name() == beast::field::content_length ||
        header.name() == beast::field::transfer_encoding ||
        IsForOneHop(View(header.name_string()))) {
      continue;
    }
    head += fmt::format("{}: {}\r\n", View(header.name_string()), View(header.value()));
  }
  if (const auto length = parser_->content_length())
    head += fmt::format("Content-Length: {}\r\n", *length);
  if (parser_->chunked()) head += "Transfer-Encoding: chunked\r\n";
  return head + "Connection: close\r\n\r\n";
}

std::string ProxyRequest::HeadForProxy(std::string_view authorization) const {
  return Head(
      fmt::format("{}{}{}", IsTunnel() ? "" : "http://", Authority(), path_),
      authorization.empty() ? "" : fmt::format("Proxy-Authorization: {}\r\n", authorization));
}

bool ProxyRequest::FilterBody(std::string_view in, std::string& out) {
  if (parser_->is_done()) return true;
  unparsed_ += in;
  std::string_view rest = unparsed_;
  // The parser sees no more than this at once, which bounds a chunk's header and the trailers.
  std::array<char, 16 << 10> buffer;
  while (!rest.empty() && !parser_->is_done()) {
    auto& room = parser_->get().body() = {.data = buffer.data(), .size = buffer.size()};
    boost::system::error_code error;
    rest.remove_prefix(parser_->put(
        boost::asio::const_buffer(rest.data(), std::min(rest.size(), buffer.size())), error));
    if (error == beast::error::need_more && rest.size() < buffer.size()) break;
    if (error) return false;
    const std::string_view data(buffer.data(), buffer.size() - room.size);
    if (!parser_->chunked()) {
      out += data;
    } else if (!data.empty() || parser_->is_done()) {
      out += fmt::format("{:x}\r\n{}\r\n", data.size(), data);
    }
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());
  return true;
}

bool ResponseFilter::operator()(std::string_view in, std::string& out) {
  if (in_body_) {
    out += in;
    return true;
  }
  head_ += in;
  while (!in_body_) {
    const std::optional<size_t> size = HttpHeadSize(head_);
    if (!size) return head_.size() <= kLargestHttpHead;
    for (const std::string_view line : Lines(std::string_view(head_).substr(0, *size))) {
      if (!line.empty() && !IsForOneHop(SplitOnce(line, ":").first))
        out.append(line).append("\r\n");
    }
    in_body_ = HttpStatus(head_) / 100 != 1;  // Another head follows "100 Continue".
    out += in_body_ ? "Connection: close\r\n\r\n" : "\r\n";
    head_.erase(0, *size);
  }
  out += std::exchange(head_, "");
  return true;
}

std::string HttpErrorResponse(int status, std::string_view cause) {
  const std::string text = fmt::format("Patchvet: {}", cause);
  return fmt::format(
      "HTTP/1.1 {0} {1}\r\nContent-Type: text/plain\r\nContent-Length: {2}\r\n"
      "Connection: close\r\n\r\n{1}\n",
      status, text, text.size() + 1);
}

}  // namespace patchvet
