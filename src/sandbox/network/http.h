// As much of HTTP/1.1 as a proxy needs. What a command sends is parsed by Boost.Beast and written
// anew, never passed on as it came, so that the next hop cannot find a second request in it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "sandbox/network/address.h"

namespace patchvet {

inline constexpr size_t kLargestHttpHead = 64 << 10;

// The size of the head that `bytes` start with, blank line included. Empty until it is all there.
std::optional<size_t> HttpHeadSize(std::string_view bytes);

// 200 of "HTTP/1.1 200 OK"; 0 if `head` is no response.
int HttpStatus(std::string_view head);

class ProxyRequest {
 public:
  static absl::StatusOr<ProxyRequest> Parse(std::string_view head);

  const Endpoint& target() const { return target_; }
  bool IsTunnel() const { return method_ == "CONNECT"; }
  std::string HeadForServer() const { return Head(path_, ""); }
  std::string HeadForProxy(std::string_view authorization) const;

  // Lets the body through as it arrives, without chunks' extensions and trailers, and drops all
  // that follows it. False if it is malformed.
  bool FilterBody(std::string_view in, std::string& out);

 private:
  struct Parser;

  absl::Status ReadTarget(std::string_view target);
  std::string Authority() const;
  std::string Head(std::string_view target, std::string_view more) const;

  std::shared_ptr<Parser> parser_;
  std::string method_;
  Endpoint target_;
  std::string path_;
  std::string unparsed_;  // Of the body.
};

// Tells the client that the connection ends with this response.
class ResponseFilter {
 public:
  // False if the head is too large.
  bool operator()(std::string_view in, std::string& out);

 private:
  std::string head_;
  bool in_body_ = false;
};

// The cause is in the status line too, which is all that most clients show of a refused tunnel.
std::string HttpErrorResponse(int status, std::string_view cause);

}  // namespace patchvet
