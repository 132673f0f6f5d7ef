#include "queue/redis/connection.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/child_process.h"
#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr timeval kTimeout = {.tv_sec = 5, .tv_usec = 0};

absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeTlsContext(const std::string& authority,
                                                        const std::string& certificate,
                                                        const std::string& key) {
  std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!tls) return Unavailable("cannot set up TLS");
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  if ((authority.empty() ? SSL_CTX_set_default_verify_paths(tls.get())
                         : SSL_CTX_load_verify_file(tls.get(), authority.c_str())) != 1) {
    return InvalidArgument("cannot read certificates from {}", authority);
  }
  const std::string& key_file = key.empty() ? certificate : key;
  if (!key_file.empty() &&
      (SSL_CTX_use_certificate_chain_file(tls.get(), certificate.c_str()) != 1 ||
       SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1)) {
    return InvalidArgument("cannot use the certificate '{}' with the key in {}", certificate,
                           key_file);
  }
  return tls;
}

}  // namespace

absl::StatusOr<RedisServer> RedisServer::FromUrl(const QueueUrl& url) {
  if (url.brokers.size() != 1) return InvalidArgument("a Redis queue has one host");
  if (!url.path.empty() && !ParseNumber(url.path)) {
    return InvalidArgument("the path of a Redis URL must be the number of a database");
  }
  RedisServer server{url.brokers[0], url.user, url.password, url.path};
  if (server.address.port.empty()) server.address.port = "6379";
  // As redis-cli reads redis://PASSWORD@HOST.
  if (server.password.empty()) server.user.swap(server.password);
  std::map<std::string, std::string> parameters = url.parameters;
  if (url.scheme == "rediss") {
    ASSIGN_OR_RETURN(server.tls,
                     MakeTlsContext(parameters["cacert"], parameters["cert"], parameters["key"]));
    for (const char* name : {"cacert", "cert", "key"}) parameters.erase(name);
  }
  if (!parameters.empty()) {
    return InvalidArgument(
        "a Redis URL takes the parameter prefix, and with rediss:// cacert, cert and key; not {}",
        parameters.begin()->first);
  }
  return server;
}

absl::StatusOr<std::unique_ptr<RedisConnection>> RedisConnection::Open(const RedisServer& server) {
  std::unique_ptr<RedisConnection> connection(new RedisConnection(server.address.HostAndPort()));
  std::string host = server.address.host;
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  RETURN_IF_ERROR(connection->Connect(host, server.address.port));
  if (server.tls) RETURN_IF_ERROR(connection->StartTls(*server.tls, host.c_str()));
  if (!server.password.empty()) RETURN_IF_ERROR(connection->LogIn(server));
  if (!server.database.empty()) {
    RETURN_IF_ERROR(connection->Call({"SELECT", server.database}).status());
  }
  return connection;
}

RedisConnection::~RedisConnection() {
  SSL_free(tls_);
  redisFree(context_);
}

absl::Status RedisConnection::Connect(const std::string& host, const std::string& port) {
  context_ = redisConnectWithTimeout(host.c_str(), std::stoi(port), kTimeout);
  if (context_ == nullptr) return Trouble("out of memory");
  if (context_->err != 0 || redisSetTimeout(context_, kTimeout) != REDIS_OK ||
      redisEnableKeepAlive(context_) != REDIS_OK) {
    return Trouble(context_->errstr);
  }
  fcntl(socket(), F_SETFD, FD_CLOEXEC);
  return absl::OkStatus();
}

absl::Status RedisConnection::StartTls(SSL_CTX& context, const char* host) {
  // OpenSSL cannot write with MSG_NOSIGNAL. This layer is never a guest in another's process.
  std::signal(SIGPIPE, SIG_IGN);
  ERR_clear_error();
  tls_ = SSL_new(&context);
  if (tls_ == nullptr || SSL_set_fd(tls_, socket()) != 1) return TransportTrouble();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_), host) != 1 &&
      (SSL_set1_host(tls_, host) != 1 || SSL_set_tlsext_host_name(tls_, host) != 1)) {
    return TransportTrouble();
  }
  ERR_clear_error();
  if (SSL_connect(tls_) == 1) return absl::OkStatus();
  const long verdict = SSL_get_verify_result(tls_);
  if (verdict == X509_V_OK) return TransportTrouble();
  return Trouble(
      fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict)));
}

absl::Status RedisConnection::LogIn(const RedisServer& server) {
  RedisCommand command = {"AUTH", server.user, server.password};
  if (server.user.empty()) command.erase(command.begin() + 1);
  absl::Status status = Call(command).status();
  // A server that does not know a command quotes the start of its arguments.
  if (Contains(Message(status), "unknown command")) return Trouble("it has no AUTH command");
  return status;
}

absl::StatusOr<RedisReply> RedisConnection::Call(const RedisCommand& command) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) return Trouble("out of memory");
  const absl::Cleanup release = [&] { redisFreeCommand(bytes); };
  RETURN_IF_ERROR(Transmit({bytes, static_cast<size_t>(size)}));
  return Receive();
}

absl::Status RedisConnection::Transmit(std::string_view bytes) {
  while (!bytes.empty()) {
    ERR_clear_error();
    errno = 0;
    const ssize_t size = tls_ != nullptr
                             ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                             : send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size <= 0 && errno != EINTR) return TransportTrouble();
    if (size > 0) bytes.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::StatusOr<RedisReply> RedisConnection::Receive() {
  std::array<char, 64 << 10> buffer;
  void* parsed = nullptr;
  while (redisReaderGetReply(context_->reader, &parsed) == REDIS_OK && parsed == nullptr) {
    ERR_clear_error();
    errno = 0;
    const ssize_t size = tls_ != nullptr ? SSL_read(tls_, buffer.data(), buffer.size())
                                         : recv(socket(), buffer.data(), buffer.size(), 0);
    if (size <= 0 && errno != EINTR) return TransportTrouble();
    if (size > 0) redisReaderFeed(context_->reader, buffer.data(), size);
  }
  RedisReply reply(static_cast<redisReply*>(parsed));
  if (!reply) return Trouble("it does not answer like Redis");
  if (reply->type != REDIS_REPLY_ERROR) return reply;
  const std::string_view error(reply->str, reply->len);
  return error.starts_with("NOSCRIPT") ? NotFound("{}", error) : Trouble(Abbreviate(error, 500));
}

bool RedisConnection::HasInput() const {
  return context_->reader->pos < context_->reader->len ||
         (tls_ != nullptr && SSL_pending(tls_) > 0) || WaitReadable(socket(), {});
}

absl::Status RedisConnection::Trouble(std::string_view cause) const {
  return Unavailable("cannot use Redis at {}: {}", name_, cause);
}

absl::Status RedisConnection::TransportTrouble() const {
  const int error = errno;
  if (const char* reason = ERR_reason_error_string(ERR_get_error())) return Trouble(reason);
  if (error == EAGAIN) return Trouble("it did not answer in time");
  return Trouble(error == 0 ? "it closed the connection" : std::generic_category().message(error));
}

}  // namespace patchvet
