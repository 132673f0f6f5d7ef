#include "sandbox/network/http.h"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kLongestChunkLine = 1024;
constexpr std::string_view kHeadersOfOneHop[] = {
    "connection",         "keep-alive", "proxy-connection", "proxy-authorization",
    "proxy-authenticate", "te",         "upgrade",
};

bool IsControl(char letter) {
  return (static_cast<uint8_t>(letter) < ' ' && letter != '\t') || letter == '\x7f';
}

bool IsToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    const auto byte = static_cast<uint8_t>(letter);
    return byte > ' ' && byte < 0x7f && !Contains("\"(),/:;<=>?@[\\]{}", {&letter, 1});
  });
}

std::string HeaderName(std::string_view line) { return AsciiLower(line.substr(0, line.find(':'))); }

bool IsForOneHop(std::string_view name) { return std::ranges::count(kHeadersOfOneHop, name) > 0; }

absl::Status ReadTarget(std::string_view target, ProxyRequest& request) {
  std::optional<uint16_t> default_port;
  if (!request.IsTunnel()) {
    constexpr std::string_view kScheme = "http://";
    if (AsciiLower(target.substr(0, kScheme.size())) != kScheme) {
      return InvalidArgument("this proxy takes CONNECT, and requests for http:// URLs");
    }
    target = target.substr(0, target.find('#')).substr(kScheme.size());
    const size_t end = std::min(target.find_first_of("/?"), target.size());
    const std::string_view path = target.substr(end);
    request.path = fmt::format("{}{}", path.starts_with('/') ? "" : "/", path);
    target = target.substr(0, end);
    target.remove_prefix(target.rfind('@') + 1);
    default_port = 80;
  }
  absl::StatusOr<Endpoint> endpoint = Endpoint::Parse(target, default_port);
  if (!endpoint.ok()) return InvalidArgument("bad target: {}", Message(endpoint.status()));
  request.target = *std::move(endpoint);
  return absl::OkStatus();
}

absl::Status ReadHeader(std::string_view line, ProxyRequest& request) {
  const std::string name = HeaderName(line);
  if (!IsToken(name) || name.size() == line.size()) return InvalidArgument("malformed header");
  const std::string_view value = Trim(line.substr(name.size() + 1));
  if (name == "content-length" || name == "transfer-encoding") {
    if (request.length || request.chunked) return InvalidArgument("the body has two lengths");
    if (name == "content-length") {
      request.length = ParseNumber(value);
    } else {
      request.chunked = AsciiLower(value) == "chunked" && request.version == "HTTP/1.1";
    }
    if (!request.length && !request.chunked) return InvalidArgument("unusable {}", name);
  } else if (name != "host" && !IsForOneHop(name)) {
    request.headers.append(line).append("\r\n");
  }
  return absl::OkStatus();
}

std::string Authority(const ProxyRequest& request) {
  const std::string text = request.target.Text();
  return request.target.port == 80 && !request.IsTunnel() ? text.substr(0, text.rfind(':')) : text;
}

std::string Head(const ProxyRequest& request, std::string_view target, std::string_view more) {
  std::string head = fmt::format("{} {} {}\r\nHost: {}\r\n{}", request.method, target,
                                 request.version, Authority(request), more);
  if (!request.IsTunnel()) {
    head += request.headers;
    if (request.length) head += fmt::format("Content-Length: {}\r\n", *request.length);
    if (request.chunked) head += "Transfer-Encoding: chunked\r\n";
    head += "Connection: close\r\n";
  }
  return head + "\r\n";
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

absl::StatusOr<ProxyRequest> ProxyRequest::Parse(std::string_view head) {
  const std::vector<std::string_view> lines = Lines(head);
  const auto has_control = [](std::string_view line) {
    return std::ranges::any_of(line, IsControl);
  };
  const std::vector<std::string_view> words = Split(lines.empty() ? "" : lines[0], ' ');
  if (words.size() != 3 || !IsToken(words[0]) || Contains(words[1], "\t") ||
      (words[2] != "HTTP/1.1" && words[2] != "HTTP/1.0") ||
      std::ranges::any_of(lines, has_control)) {
    return InvalidArgument("malformed request");
  }
  ProxyRequest request{.method = std::string(words[0]), .version = std::string(words[2])};
  // The host's own proxy would echo a TRACE, with the credentials that we add.
  const std::string method = AsciiLower(request.method);
  if (method == "trace" || method == "track" || (method == "connect" && !request.IsTunnel())) {
    return InvalidArgument("this proxy does not pass on {}", request.method);
  }
  RETURN_IF_ERROR(ReadTarget(words[1], request));
  for (size_t i = 1; i < lines.size() && !lines[i].empty(); ++i) {
    RETURN_IF_ERROR(ReadHeader(lines[i], request));
  }
  return request;
}

std::string ProxyRequest::HeadForServer() const { return Head(*this, path, ""); }

std::string ProxyRequest::HeadForProxy(std::string_view authorization) const {
  return Head(
      *this, fmt::format("{}{}{}", IsTunnel() ? "" : "http://", Authority(*this), path),
      authorization.empty() ? "" : fmt::format("Proxy-Authorization: {}\r\n", authorization));
}

RequestBodyFilter::RequestBodyFilter(const ProxyRequest& request)
    : chunked_(request.chunked),
      left_(request.length.value_or(0)),
      expecting_(chunked_ ? Expecting::kSize : Expecting::kData) {}

bool RequestBodyFilter::operator()(std::string_view in, std::string& out) {
  while (!in.empty() && expecting_ != Expecting::kNothing) {
    if (expecting_ == Expecting::kData) {
      const std::string_view data = in.substr(0, left_);
      out += data;
      in.remove_prefix(data.size());
      left_ -= data.size();
      if (left_ == 0) expecting_ = chunked_ ? Expecting::kEndOfChunk : Expecting::kNothing;
      continue;
    }
    line_ += in.front();
    in.remove_prefix(1);
    if (line_.size() > kLongestChunkLine || (line_.ends_with('\n') && !EndLine(out))) return false;
  }
  return true;
}

// Extensions and trailers are dropped.
bool RequestBodyFilter::EndLine(std::string& out) {
  const std::string line = std::exchange(line_, "");
  const std::string_view text = Trim(std::string_view(line).substr(0, line.find(';')));
  if (expecting_ == Expecting::kEndOfChunk) {
    out += "\r\n";
    expecting_ = Expecting::kSize;
    return text.empty();
  }
  const auto [end, error] = std::from_chars(text.begin(), text.end(), left_, 16);
  if (error != std::errc() || end != text.end()) return false;
  out += fmt::format("{:x}\r\n{}", left_, left_ == 0 ? "\r\n" : "");
  expecting_ = left_ == 0 ? Expecting::kNothing : Expecting::kData;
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
      if (!line.empty() && !IsForOneHop(HeaderName(line))) out.append(line).append("\r\n");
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
