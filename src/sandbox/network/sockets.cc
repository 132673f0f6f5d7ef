#include "sandbox/network/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace patchvet {
namespace {

constexpr int kPatienceMs = 60'000;
constexpr int kConnectMs = 30'000;
constexpr int kHeadStartMs = 250;
constexpr size_t kBufferSize = 64 << 10;

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

absl::Status WaitFor(int socket, int16_t events, const Event& stop) {
  std::array<pollfd, 2> waits = {{{socket, events, 0}, {stop.fd(), POLLIN, 0}}};
  if (poll(waits.data(), waits.size(), kPatienceMs) == 0) return Unavailable("no answer came");
  return waits[1].revents != 0 ? Cancelled() : absl::OkStatus();
}

// On failure, errno says why.
UniqueFd StartConnecting(const IpAddress& address, uint16_t port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, &address.bytes[12], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
  const bool is_v4 = address.IsV4();
  UniqueFd fd(socket(is_v4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto* to = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  if (fd && connect(fd.get(), to, is_v4 ? sizeof v4 : sizeof v6) != 0 && errno != EINPROGRESS) {
    fd.Reset();
  }
  return fd;
}

int PendingError(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

// Moves one Flow, and holds one buffer of it at most.
class Pump {
 public:
  Pump(int from, int to, Flow& flow) : from_(from), to_(to), flow_(flow) { Take(flow.early); }

  bool done() const { return done_; }
  bool broken() const { return broken_; }

  pollfd Wait() const {
    if (done_) return {-1, 0, 0};
    return pending_.empty() ? pollfd{from_, POLLIN, 0} : pollfd{to_, POLLOUT, 0};
  }

  void Step() {
    if (pending_.empty()) Read();
    if (!pending_.empty()) Write();
  }

 private:
  void Take(std::string_view bytes) {
    if (!flow_.filter) {
      pending_ = bytes;
    } else if (!flow_.filter(bytes, pending_)) {
      done_ = broken_ = true;
      pending_.clear();
    }
  }

  void Read() {
    std::array<char, kBufferSize> buffer;
    const ssize_t size = recv(from_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size > 0) {
      Take({buffer.data(), static_cast<size_t>(size)});
    } else if (size == 0) {
      done_ = true;
      shutdown(to_, SHUT_WR);
    } else if (!WouldBlock()) {
      done_ = broken_ = true;
    }
  }

  void Write() {
    const ssize_t size = send(to_, pending_.data(), pending_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size >= 0) {
      pending_.erase(0, static_cast<size_t>(size));
      flow_.passed += static_cast<uint64_t>(size);
    } else if (!WouldBlock()) {
      done_ = true;  // What the other end said before it left is still to be read.
    }
  }

  int from_;
  int to_;
  Flow& flow_;
  std::string pending_;
  bool done_ = false;
  bool broken_ = false;
};

}  // namespace

Event::Event() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Event::Set() const { eventfd_write(fd(), 1); }

void Event::Clear() const {
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
}

void SendWithoutDelay(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

absl::StatusOr<UniqueFd> ConnectToAny(const std::vector<IpAddress>& addresses, uint16_t port,
                                      const Event& stop) {
  std::vector<UniqueFd> attempts;
  int error = EHOSTUNREACH;
  for (size_t next = 0; next < addresses.size() || !attempts.empty();) {
    if (next < addresses.size()) {
      UniqueFd attempt = StartConnecting(addresses[next++], port);
      if (!attempt) {
        error = errno;
        continue;
      }
      attempts.push_back(std::move(attempt));
    }
    std::vector<pollfd> waits;
    waits.reserve(attempts.size() + 1);
    for (const UniqueFd& attempt : attempts) waits.push_back({attempt.get(), POLLOUT, 0});
    waits.push_back({stop.fd(), POLLIN, 0});
    const bool is_last = next == addresses.size();
    if (poll(waits.data(), waits.size(), is_last ? kConnectMs : kHeadStartMs) == 0 && is_last) {
      return SystemError(ETIMEDOUT, "cannot connect");
    }
    if (waits.back().revents != 0) return Cancelled();
    for (size_t i = 0; i < attempts.size(); ++i) {
      if (waits[i].revents == 0) continue;
      error = PendingError(attempts[i].get());
      if (error == 0) {
        SendWithoutDelay(attempts[i].get());
        return std::move(attempts[i]);
      }
      attempts[i].Reset();
    }
    std::erase_if(attempts, [](const UniqueFd& attempt) { return !attempt; });
  }
  return SystemError(error, "cannot connect");
}

absl::Status Send(int socket, std::string_view bytes, const Event& stop) {
  while (!bytes.empty()) {
    RETURN_IF_ERROR(WaitFor(socket, POLLOUT, stop));
    const ssize_t size = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size < 0 && !WouldBlock()) return ErrnoError("cannot send");
    if (size > 0) bytes.remove_prefix(static_cast<size_t>(size));
  }
  return absl::OkStatus();
}

absl::Status Receive(int socket, std::string& bytes, const Event& stop) {
  std::array<char, kBufferSize> buffer;
  ssize_t size = 0;
  do {
    RETURN_IF_ERROR(WaitFor(socket, POLLIN, stop));
    size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  } while (size < 0 && WouldBlock());
  if (size < 0) return ErrnoError("cannot receive");
  if (size == 0) return Unavailable("the connection was closed");
  bytes.append(buffer.data(), static_cast<size_t>(size));
  return absl::OkStatus();
}

void Relay(int client, int server, Flow& outward, Flow& inward, const Event& ending,
           const Event& stop) {
  Pump out(client, server, outward);
  Pump in(server, client, inward);
  while (!(out.done() && in.done()) && !out.broken() && !in.broken()) {
    std::array<pollfd, 3> waits = {
        {out.Wait(), in.Wait(), {out.done() ? ending.fd() : stop.fd(), POLLIN, 0}}};
    if (poll(waits.data(), waits.size(), -1) < 0 && errno != EINTR) return;
    if (waits[2].revents != 0) return;
    if (waits[0].revents != 0) out.Step();
    if (waits[1].revents != 0) in.Step();
  }
}

}  // namespace patchvet
