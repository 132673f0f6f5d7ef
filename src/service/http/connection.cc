// cpp-httplib reads and writes the protocol. Its own sockets put no bound on a request's head or
// time, so it gets a stream that does.
#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/numbers.h"
#include "base/text.h"
#include "service/http/listener.h"

namespace patchvet::service {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

constexpr size_t kLargestHead = 32 << 10;
constexpr seconds kTimeForHead(15);  // Also how long an idle connection is kept.
constexpr seconds kTimeForBody(60);
constexpr seconds kTimeForWrite(30);
constexpr seconds kTimeToLinger(5);
constexpr std::string_view kUriTooLong =
    "HTTP/1.1 414 URI Too Long\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

class BoundedStream : public httplib::Stream {
 public:
  explicit BoundedStream(int socket) : socket_(socket) {}

  void Allow(size_t bytes, seconds time) {
    allowed_ = bytes;
    deadline_ = Clock::now() + time;
  }
  bool exhausted() const { return allowed_ == 0; }

  void StartHead() {
    Allow(kLargestHead, kTimeForHead);
    head_.emplace();
  }
  std::string EndHead() { return std::exchange(head_, std::nullopt).value_or(""); }

  ssize_t read(char* bytes, size_t size) override {
    if (exhausted() || (unread_.empty() && !Fill())) return -1;
    const size_t count = unread_.copy(bytes, std::min(size, allowed_));
    unread_.remove_prefix(count);
    allowed_ -= count;
    if (head_) head_->append(bytes, count);
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, size_t size) override {
    const Clock::time_point deadline = Clock::now() + kTimeForWrite;
    for (std::string_view rest(bytes, size); !rest.empty();) {
      const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && (errno != EAGAIN || !Await(POLLOUT, deadline))) return -1;
      if (sent > 0) rest.remove_prefix(sent);
    }
    return static_cast<ssize_t>(size);
  }

  // To close with bytes unread would reset the connection, and the answer could be lost.
  void Linger() {
    shutdown(socket_, SHUT_WR);
    deadline_ = Clock::now() + kTimeToLinger;
    while (Clock::now() < deadline_ && Fill()) unread_ = {};
  }

  bool HungUp() const { return Await(POLLRDHUP, Clock::now()); }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  // Only compared with FD_SETSIZE, which is no limit to poll.
  socket_t socket() const override { return 0; }

 private:
  bool Await(short events, Clock::time_point deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd wanted{.fd = socket_, .events = events};
    return poll(&wanted, 1, static_cast<int>(std::max<int64_t>(left.count(), 0))) > 0;
  }

  bool Fill() {
    if (!Await(POLLIN, deadline_)) return false;
    const ssize_t count = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (count > 0) unread_ = {buffer_.data(), static_cast<size_t>(count)};
    return count > 0;
  }

  const int socket_;
  size_t allowed_ = 0;
  Clock::time_point deadline_;
  std::array<char, 32 << 10> buffer_;
  std::string_view unread_;
  std::optional<std::string> head_;
};

// As they were sent: the library decodes "%41" in values, which would change a secret.
http::Headers RawHeaders(std::string_view head) {
  http::Headers headers;
  for (const std::string_view line : Lines(head.substr(head.find('\n') + 1))) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    std::string& value = headers.by_name[AsciiLower(line.substr(0, colon))];
    value.append(value.empty() ? "" : ", ").append(Trim(line.substr(colon + 1)));
  }
  return headers;
}

class Connection : httplib::Server {
 public:
  Connection(int socket, const HttpHandler& handler, WaitingSince& waiting_since)
      : stream_(socket), handler_(handler), waiting_since_(waiting_since) {
    svr_sock_ = socket;  // Or it takes itself for stopped, and streams nothing.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& out) {
      if (request.method == "POST") return HandlerResponse::Unhandled;
      Answer(nullptr, out);
      return HandlerResponse::Handled;
    });
    Post("/", [this](const httplib::Request&, httplib::Response& out,
                     const httplib::ContentReader& reader) { Answer(&reader, out); });
    set_exception_handler(
        [this](const httplib::Request&, httplib::Response& out, const std::exception_ptr&) {
          Fill(ErrorResponse(500, "the request failed"), out);
        });
    set_post_routing_handler(
        [this](const httplib::Request&, httplib::Response& out) { Finish(out); });
  }

  void Serve() {
    const auto take = [this](httplib::Request& request) { Take(request); };
    for (bool closed = false; !closed;) {
      stream_.StartHead();
      reusable_ = false;
      if (!process_request(stream_, false, closed, take)) {
        if (!stream_.exhausted()) return;
        // The library gives no answer to a first line that it cannot finish.
        stream_.write(kUriTooLong.data(), kUriTooLong.size());
        break;
      }
      waiting_since_ = Clock::now();
      closed |= !reusable_;
    }
    stream_.Linger();
  }

 private:
  void Take(httplib::Request& request) {
    request_ = {.method = request.method == "HEAD" ? "GET" : request.method,
                .path = std::exchange(request.path, "/"),
                .query = request.params,
                .headers = RawHeaders(stream_.EndHead())};
    // The library would answer ranges, parse forms, compress slowly, and invite any body.
    request.ranges.clear();
    for (const char* name : {"Content-Type", "Accept-Encoding", "Expect"})
      request.headers.erase(name);
  }

  absl::StatusOr<std::string> ReadBody(const httplib::ContentReader* reader, size_t limit) {
    if (reusable_ || reader == nullptr) return "";
    const std::string coding = request_.headers["transfer-encoding"];
    const std::optional<uint64_t> length = ParseNumber(request_.headers["content-length"]);
    if (coding.empty() ? !length
                       : AsciiLower(coding) != "chunked" ||
                             request_.headers.by_name.contains("content-length"))
      return InvalidArgument("a body needs either a Content-Length or chunks");
    absl::Status too_large =
        Error(absl::StatusCode::kOutOfRange, "the body is larger than {}", FormatSize(limit));
    if (length.value_or(0) > limit) return too_large;
    if (constexpr std::string_view kGoOn = "HTTP/1.1 100 Continue\r\n\r\n";
        AsciiLower(request_.headers["expect"]) == "100-continue") {
      stream_.write(kGoOn.data(), kGoOn.size());
    }

    stream_.Allow(2 * limit + kLargestHead, kTimeForBody);  // With room for the chunks' frames.
    std::string body;
    waiting_since_ = Clock::now();
    reusable_ = (*reader)([&](const char* bytes, size_t size) {
      waiting_since_ = Clock::now();
      return body.append(bytes, size).size() <= limit;
    });
    waiting_since_ = Clock::time_point::max();
    if (reusable_) return body;
    return body.size() > limit ? too_large : InvalidArgument("the body is cut short or malformed");
  }

  void Answer(const httplib::ContentReader* reader, httplib::Response& out) {
    waiting_since_ = Clock::time_point::max();
    reusable_ = !request_.headers.by_name.contains("transfer-encoding") &&
                (!request_.headers.by_name.contains("content-length") ||
                 request_.headers["content-length"] == "0");
    request_.read_body = [this, reader](size_t limit) { return ReadBody(reader, limit); };
    Fill(handler_(request_), out);
  }

  void Fill(HttpResponse response, httplib::Response& out) {
    out.status = response.status;
    out.headers.insert(response.headers.begin(), response.headers.end());
    if (!response.stream) {
      out.set_header("Content-Type", response.type);
      out.body = std::move(response.body);
      return;
    }
    out.set_chunked_content_provider(response.type, [this, stream = std::move(response.stream)](
                                                        size_t, httplib::DataSink& sink) {
      stream([&](std::string_view bytes) {
        return !stream_.HungUp() && (bytes.empty() || sink.write(bytes.data(), bytes.size()));
      });
      sink.done();
      return true;
    });
  }

  void Finish(httplib::Response& out) {
    if (out.status >= 400 && out.body.empty()) {  // The library's own refusal.
      out.headers.clear();
      Fill(stream_.exhausted() ? ErrorResponse(431, "the request's head is larger than 32 KiB")
                               : ErrorResponse(out.status, "the request's head is malformed"),
           out);
      out.set_header("Content-Length", std::to_string(out.body.size()));
    }
    out.headers.erase("Keep-Alive");
    if (!reusable_ && !out.has_header("Connection")) out.set_header("Connection", "close");
    out.set_header("Cache-Control", "no-store");
    out.set_header("X-Content-Type-Options", "nosniff");
  }

  BoundedStream stream_;
  const HttpHandler& handler_;
  WaitingSince& waiting_since_;
  HttpRequest request_;
  bool reusable_ = false;  // The request has been read to its end.
};

}  // namespace

void ServeConnection(int socket, const HttpHandler& handler, WaitingSince& waiting_since) {
  Connection(socket, handler, waiting_since).Serve();
}

}  // namespace patchvet::service
