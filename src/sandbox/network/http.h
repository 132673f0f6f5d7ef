// As much of HTTP/1.1 as a proxy needs. What a command sends is written anew, never passed on as
// it came, so that the next hop cannot find a second request in it.
#pragma once

#include <cstdint>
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

struct ProxyRequest {
  std::string method;
  Endpoint target;
  std::string path;
  std::string version;
  std::string headers;  // Whole lines, without those that concern one hop or the body's size.
  std::optional<uint64_t> length;
  bool chunked = false;

  static absl::StatusOr<ProxyRequest> Parse(std::string_view head);

  bool IsTunnel() const { return method == "CONNECT"; }
  std::string HeadForServer() const;
  std::string HeadForProxy(std::string_view authorization) const;
};

// Lets one request's body through, and drops all that follows it.
class RequestBodyFilter {
 public:
  explicit RequestBodyFilter(const ProxyRequest& request);

  // False if the chunks are malformed.
  bool operator()(std::string_view in, std::string& out);

 private:
  enum class Expecting { kSize, kData, kEndOfChunk, kNothing };

  bool EndLine(std::string& out);

  bool chunked_;
  uint64_t left_;
  Expecting expecting_;
  std::string line_;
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
