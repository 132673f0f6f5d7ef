#include "sandbox/network/gateway.h"

#include <sys/socket.h>

#include <algorithm>

#include <fmt/core.h>

#include "sandbox/network/http.h"

namespace patchvet {
namespace {

constexpr std::chrono::seconds kLookUpPatience(30);
// Behind a proxy the host's own name server is often silent about the world outside.
constexpr std::chrono::seconds kLookUpPatienceBehindProxy(2);
constexpr size_t kMostDiscarded = 1 << 20;

// Leaves in `rest` what came after the head.
absl::StatusOr<std::string> ReceiveHead(int socket, std::string& rest, const Event& stop) {
  while (!HttpHeadSize(rest) && rest.size() <= kLargestHttpHead) {
    RETURN_IF_ERROR(Receive(socket, rest, stop));
  }
  const size_t size = HttpHeadSize(rest).value_or(rest.size());
  if (size > kLargestHttpHead) return InvalidArgument("the headers are too large");
  std::string head = rest.substr(0, size);
  rest.erase(0, size);
  return head;
}

// Returns the first bytes from the far end, if they came with the proxy's answer.
absl::StatusOr<std::string> OpenTunnel(int proxy, const std::string& request, const Event& stop) {
  RETURN_IF_ERROR(Send(proxy, request, stop));
  std::string rest;
  ASSIGN_OR_RETURN(const std::string head, ReceiveHead(proxy, rest, stop));
  if (const int status = HttpStatus(head); status / 100 != 2) {
    return Unavailable("the host's own proxy answered {}", status);
  }
  return rest;
}

int HttpStatusOf(const absl::Status& failure) {
  if (absl::IsInvalidArgument(failure)) return 400;
  return absl::IsPermissionDenied(failure) ? 403 : 502;
}

constexpr size_t kMostRows = 50;
constexpr const char* kOthers = "other hosts";
constexpr double kMib = 1 << 20;

template <typename Rows>
std::string RowName(const Rows& rows, const std::string& address) {
  return rows.size() < kMostRows || rows.contains(address) ? address : kOthers;
}

}  // namespace

Gateway::Gateway(AllowList allowed, HostProxies proxies, LookUp look_up)
    : allowed_(std::move(allowed)), proxies_(std::move(proxies)), resolver_(std::move(look_up)) {}

absl::StatusOr<Gateway::Route> Gateway::FindRoute(const Endpoint& target, bool plain_http) {
  if (!allowed_.Lists(target)) return absl::PermissionDeniedError("which is not in allow_hosts");
  if (target.host == "localhost") return Route{allowed_.LoopbackAddresses(target.port)};

  Route route;
  ASSIGN_OR_RETURN(route.upstream, proxies_.For(target, plain_http));
  const absl::StatusOr<std::vector<IpAddress>> found = resolver_.Resolve(
      target.host, route.upstream ? kLookUpPatienceBehindProxy : kLookUpPatience, ending_);
  if (route.upstream && absl::IsNotFound(found.status())) return route;
  RETURN_IF_ERROR(found.status());

  const auto is_closed = [&](const IpAddress& each) { return !allowed_.Opens(each, target.port); };
  route.addresses = *found;
  // The host's proxy makes its own choice among the addresses, so all must be open.
  if (std::erase_if(route.addresses, is_closed) > 0 &&
      (route.upstream || route.addresses.empty())) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "which leads to the private address {}; add that to allow_hosts too",
                 Endpoint{std::ranges::find_if(*found, is_closed)->Text(), target.port}.Text());
  }
  return route;
}

absl::StatusOr<UniqueFd> Gateway::Connect(const Route& route, uint16_t port) {
  if (!route.upstream) return ConnectToAny(route.addresses, port, stop_);
  const Endpoint& proxy = route.upstream->endpoint;
  const auto addresses = resolver_.Resolve(proxy.host, kLookUpPatience, ending_);
  if (!addresses.ok()) return Unavailable("the name of the host's own proxy is not known");
  absl::StatusOr<UniqueFd> socket = ConnectToAny(*addresses, proxy.port, stop_);
  if (!socket.ok()) return Unavailable("the host's own proxy: {}", Message(socket.status()));
  return socket;
}

// An error is for the client, which has been told nothing yet.
absl::Status Gateway::Serve(int client) {
  Flow outward;
  Flow inward;
  ASSIGN_OR_RETURN(const std::string head, ReceiveHead(client, outward.early, stop_));
  ASSIGN_OR_RETURN(ProxyRequest request, ProxyRequest::Parse(head));
  const std::string address = request.target().Text();
  const absl::StatusOr<Route> route =
      FindRoute(request.target(), !request.IsTunnel() || request.target().port == 80);
  if (absl::IsPermissionDenied(route.status())) {
    const std::string reason(Message(route.status()));
    log_.Denied(address, reason);
    return Error(route.status().code(), "denied a connection to {}, {}", address, reason);
  }
  RETURN_IF_ERROR(route.status());

  ASSIGN_OR_RETURN(const UniqueFd server, Connect(*route, request.target().port));
  const std::string new_head = route->upstream
                                   ? request.HeadForProxy(route->upstream->authorization)
                                   : request.HeadForServer();
  if (request.IsTunnel()) {
    if (route->upstream) {
      ASSIGN_OR_RETURN(inward.early, OpenTunnel(server.get(), new_head, stop_));
    }
    Send(client, "HTTP/1.1 200 Connection established\r\n\r\n", stop_).IgnoreError();
  } else {
    RETURN_IF_ERROR(Send(server.get(), new_head, stop_));
    outward.passed = new_head.size();
    outward.filter = std::bind_front(&ProxyRequest::FilterBody, &request);
    inward.filter = ResponseFilter();
  }
  Relay(client, server.get(), outward, inward, ending_, stop_);
  log_.Connected(address, outward.passed, inward.passed);
  return absl::OkStatus();
}

void Gateway::ServeProxyClient(int client) {
  const absl::Status served = Serve(client);
  if (served.ok()) return;
  Send(client, HttpErrorResponse(HttpStatusOf(served), Message(served)), stop_).IgnoreError();
  // Closing with input unread would reset the connection, and the answer could be lost.
  shutdown(client, SHUT_WR);
  std::string unread;
  while (unread.size() < kMostDiscarded && Receive(client, unread, ending_).ok()) continue;
}

void Gateway::ServeForwarded(int client, uint16_t port) {
  const std::vector<IpAddress> addresses = allowed_.LoopbackAddresses(port);
  const absl::StatusOr<UniqueFd> server = ConnectToAny(addresses, port, stop_);
  if (!server.ok()) {
    const linger reset{.l_onoff = 1, .l_linger = 0};  // The nearest thing to a refusal.
    setsockopt(client, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    return;
  }
  Flow outward;
  Flow inward;
  Relay(client, server->get(), outward, inward, ending_, stop_);
  const Endpoint target{addresses.size() == 1 ? addresses[0].Text() : "localhost", port};
  log_.Connected(target.Text(), outward.passed, inward.passed);
}

void TrafficLog::Connected(const std::string& address, uint64_t sent, uint64_t received) {
  const std::lock_guard lock(mutex_);
  const std::string name = RowName(connections_, address);
  v1::Connection& row = connections_[name];
  row.set_address(name);
  row.set_count(row.count() + 1);
  row.set_sent_mib(row.sent_mib() + static_cast<double>(sent) / kMib);
  row.set_received_mib(row.received_mib() + static_cast<double>(received) / kMib);
}

void TrafficLog::Denied(const std::string& address, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  const std::string name = RowName(denials_, address);
  v1::Violation& row = denials_[name];
  row.set_rule("connection");
  row.set_subject(name);
  row.set_message(name == address
                      ? fmt::format("was denied a connection to {}, {}", address, reason)
                      : fmt::format("was denied connections to {}", kOthers));
  row.set_count(row.count() + 1);
}

void TrafficLog::MoveTo(v1::RunResult& result) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, row] : connections_) *result.add_connections() = std::move(row);
  for (auto& [name, row] : denials_) *result.add_violations() = std::move(row);
  connections_.clear();
  denials_.clear();
}

}  // namespace patchvet
