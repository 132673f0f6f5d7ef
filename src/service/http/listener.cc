#include "service/http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet::service {
namespace {

using Clock = std::chrono::steady_clock;

void SwitchOn(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

std::string BoundAddress(int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "";
  getsockname(socket, address, &size);
  getnameinfo(address, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host, port)
                                       : fmt::format("{}:{}", host, port);
}

class Clients {
 public:
  explicit Clients(const HttpHandler& handler) : handler_(handler) {}

  ~Clients() {
    std::unique_lock lock(mutex_);
    for (const int how : {SHUT_RD, SHUT_RDWR}) {
      for (const Client& client : open_) shutdown(client.socket.get(), how);
      left_.wait_for(lock, std::chrono::seconds(2), [this] { return open_.empty(); });
    }
    left_.wait(lock, [this] { return open_.empty(); });
  }

  void Add(UniqueFd socket) {
    std::unique_lock lock(mutex_);
    ended_.clear();
    while (open_.size() >= kMostConnections) {
      const Client& idlest = *std::ranges::min_element(
          open_, {}, [](const Client& client) { return client.waiting_since.load(); });
      if (idlest.waiting_since.load() != Clock::time_point::max())
        shutdown(idlest.socket.get(), SHUT_RDWR);
      left_.wait_for(lock, std::chrono::milliseconds(50));
    }
    const auto client = open_.emplace(open_.end());
    client->socket = std::move(socket);
    try {
      client->thread = std::jthread([this, client] { Serve(client); });
    } catch (const std::system_error&) {
      open_.erase(client);
    }
  }

 private:
  struct Client {
    UniqueFd socket;
    WaitingSince waiting_since = Clock::now();
    std::jthread thread;
  };

  void Serve(std::list<Client>::iterator client) {
    ServeConnection(client->socket.get(), handler_, client->waiting_since);
    const std::lock_guard lock(mutex_);
    client->socket.Reset();
    ended_.splice(ended_.end(), open_, client);
    left_.notify_all();
  }

  const HttpHandler& handler_;
  std::mutex mutex_;
  std::condition_variable left_;
  std::list<Client> open_;
  std::list<Client> ended_;  // A thread cannot join itself.
};

}  // namespace

absl::StatusOr<Listener> Listener::Open(std::string_view address) {
  const size_t colon = address.rfind(':');
  const std::string port(address.substr(colon + 1));
  std::string host(colon == std::string_view::npos ? "" : address.substr(0, colon));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (ParseNumber(port).value_or(UINT64_MAX) > UINT16_MAX || (!bracketed && Contains(host, ":")))
    return InvalidArgument("cannot listen on `{}`: write HOST:PORT, like 127.0.0.1:8080", address);
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || AsciiLower(host) == "localhost") host = "127.0.0.1";

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); error != 0)
    return InvalidArgument("cannot listen on {}: {}", address, gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  UniqueFd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return ErrnoError("cannot listen on {}", address);
  // Not SO_REUSEPORT, with which a second server would silently take half of the requests.
  SwitchOn(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  SwitchOn(socket.get(), IPPROTO_TCP, TCP_NODELAY);
  if (bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return ErrnoError("cannot listen on {}", address);
  }
  std::string bound = BoundAddress(socket.get());
  return Listener(std::move(socket), std::move(bound));
}

void Listener::Serve(const HttpHandler& handler, const std::stop_token& stop) const {
  Clients clients(handler);
  const std::stop_callback wake(stop, [this] { shutdown(socket_.get(), SHUT_RDWR); });
  while (!stop.stop_requested()) {
    UniqueFd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (client) {
      clients.Add(std::move(client));
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Out of descriptors, perhaps.
    }
  }
}

}  // namespace patchvet::service
