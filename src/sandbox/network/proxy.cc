#include "sandbox/network/proxy.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <list>
#include <system_error>
#include <thread>

#include "base/background.h"
#include "base/child_process.h"
#include "sandbox/network/gateway.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kGrace(250);
constexpr std::chrono::milliseconds kPauseWhenShort(50);

// Each takes two of the host's descriptors. Further ones wait in the listener's queue.
size_t MostConnections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<size_t>(descriptors.rlim_cur / 8, 16, 256);
}

struct Listener {
  UniqueFd socket;
  uint16_t forwarded_port = 0;  // 0 for the HTTP proxy.
};

struct Worker {
  std::atomic<bool> done = false;
  std::jthread thread;
};

}  // namespace

struct Proxy::State {
  State(AllowList allowed, HostProxies proxies, LookUp look_up)
      : gateway(std::move(allowed), std::move(proxies), std::move(look_up)) {}

  // Returns whether anything was waiting.
  bool Accept(Listener& listener) {
    auto client = std::make_shared<UniqueFd>(
        accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!*client) {
      if (errno == EINVAL) listener.socket.Reset();  // It was shut down.
      if (errno != EAGAIN) WaitReadable(gateway.ending().fd(), kPauseWhenShort);
      return false;
    }
    SendWithoutDelay(client->get());
    Worker& worker = workers.emplace_back();
    try {
      worker.thread = StartQuietThread([this, &worker, client, port = listener.forwarded_port] {
        if (port == 0) {
          gateway.ServeProxyClient(client->get());
        } else {
          gateway.ServeForwarded(client->get(), port);
        }
        client->Reset();
        worker.done = true;
        worker_done.Set();
      });
    } catch (const std::system_error&) {
      workers.pop_back();  // The host is out of threads: the client sees its connection closed.
    }
    return true;
  }

  bool AcceptWaiting() {
    worker_done.Clear();
    workers.remove_if([](const Worker& worker) { return worker.done.load(); });
    bool any = false;
    for (Listener& listener : listeners) {
      if (listener.socket && workers.size() < most_connections && Accept(listener)) any = true;
    }
    return any;
  }

  // Returns false when the run is ending.
  bool WaitForWork() const {
    std::vector<pollfd> waits = {{gateway.ending().fd(), POLLIN, 0}, {worker_done.fd(), POLLIN, 0}};
    for (const Listener& listener : listeners) {
      if (workers.size() < most_connections) waits.push_back({listener.socket.get(), POLLIN, 0});
    }
    poll(waits.data(), waits.size(), -1);
    return waits[0].revents == 0;
  }

  void Serve() {
    while (WaitForWork()) AcceptWaiting();
    // A command may connect, send and exit before its connection has been accepted.
    const Clock::time_point deadline = Clock::now() + kGrace;
    while (Clock::now() < deadline) {
      if (AcceptWaiting()) continue;
      if (workers.empty()) break;
      WaitReadable(worker_done.fd(), std::chrono::milliseconds(10));
    }
    gateway.stop().Set();
    workers.clear();
    listeners.clear();
  }

  void End() {
    gateway.ending().Set();
    if (thread.joinable()) thread.join();
  }

  Gateway gateway;
  const size_t most_connections = MostConnections();
  Event worker_done;
  std::vector<Listener> listeners;
  std::list<Worker> workers;
  std::jthread thread;
};

absl::StatusOr<std::unique_ptr<Proxy>> Proxy::Start(AllowList allowed, UniqueFd listener,
                                                    std::vector<UniqueFd> forwarded,
                                                    const Variables& variables, LookUp look_up) {
  const std::vector<uint16_t> ports = allowed.LoopbackPorts();
  if (!forwarded.empty() && forwarded.size() != ports.size()) {
    return absl::InternalError("the forwarded listeners do not match the allow-list");
  }
  auto state =
      std::make_unique<State>(std::move(allowed), HostProxies(variables), std::move(look_up));
  if (!state->gateway.ending() || !state->gateway.stop() || !state->worker_done) {
    return ErrnoError("cannot start the network proxy");
  }
  state->listeners.push_back({std::move(listener)});
  for (size_t i = 0; i < forwarded.size(); ++i) {
    if (forwarded[i]) state->listeners.push_back({std::move(forwarded[i]), ports[i]});
  }
  for (const Listener& each : state->listeners) {
    if (fcntl(each.socket.get(), F_SETFL, O_NONBLOCK) != 0) {
      return ErrnoError("cannot start the network proxy");
    }
  }
  try {
    state->thread = StartQuietThread([serving = state.get()] { serving->Serve(); });
  } catch (const std::system_error& error) {
    return Unavailable("cannot start the network proxy: {}", error.what());
  }
  return std::unique_ptr<Proxy>(new Proxy(std::move(state)));
}

Proxy::Proxy(std::unique_ptr<State> state) : state_(std::move(state)) {}

Proxy::~Proxy() { state_->End(); }

void Proxy::Finish(v1::RunResult& result) {
  state_->End();
  state_->gateway.log().MoveTo(result);
}

}  // namespace patchvet
