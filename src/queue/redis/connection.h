// A connection to Redis. hiredis connects and speaks the protocol, but the bytes are moved here:
// Debian's hiredis has no TLS, and it writes in a way that raises SIGPIPE.
#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <openssl/types.h>

#include "base/status.h"
#include "queue/url.h"

namespace patchvet {

struct FreeRedisReply {
  void operator()(redisReply* reply) const { freeReplyObject(reply); }
};
using RedisReply = std::unique_ptr<redisReply, FreeRedisReply>;
using RedisCommand = std::vector<std::string_view>;

struct RedisServer {
  static absl::StatusOr<RedisServer> FromUrl(const QueueUrl& url);

  http::Url address;
  std::string user;
  std::string password;
  std::string database;
  std::shared_ptr<SSL_CTX> tls;  // Null for plain TCP.
};

// For one thread at a time. After an error, other than NotFound, it is of no further use.
class RedisConnection {
 public:
  // Logs in, and selects the database.
  static absl::StatusOr<std::unique_ptr<RedisConnection>> Open(const RedisServer& server);
  RedisConnection(const RedisConnection&) = delete;
  RedisConnection& operator=(const RedisConnection&) = delete;
  ~RedisConnection();

  // An error from the server is Unavailable too, but NotFound for a script that it does not have.
  absl::StatusOr<RedisReply> Call(const RedisCommand& command);
  absl::StatusOr<RedisReply> Receive();

  // Whether Receive has something to start on, be it that the server has hung up.
  bool HasInput() const;
  int socket() const { return context_->fd; }

 private:
  explicit RedisConnection(std::string name) : name_(std::move(name)) {}

  absl::Status Connect(const std::string& host, const std::string& port);
  absl::Status StartTls(SSL_CTX& context, const char* host);
  absl::Status LogIn(const RedisServer& server);
  absl::Status Transmit(std::string_view bytes);
  absl::Status Trouble(std::string_view cause) const;
  absl::Status TransportTrouble() const;

  const std::string name_;
  redisContext* context_ = nullptr;
  SSL* tls_ = nullptr;
};

}  // namespace patchvet
