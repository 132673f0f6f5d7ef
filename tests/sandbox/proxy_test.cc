// The proxy, between sockets that each test makes on loopback. Every name leads there too.
#include "sandbox/network/proxy.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <future>
#include <thread>

#include <gmock/gmock.h>

#include "base/child_process.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::chrono::seconds kLong(30);

std::vector<IpAddress> Loopback(const std::string& /*name*/) {
  return {*IpAddress::Parse("127.0.0.1")};
}

struct Listener {
  Listener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof bound;
    auto* generic = reinterpret_cast<sockaddr*>(&bound);
    EXPECT_EQ(bind(socket.get(), generic, size), 0);
    EXPECT_EQ(listen(socket.get(), SOMAXCONN), 0);
    getsockname(socket.get(), generic, &size);
    port = ntohs(bound.sin_port);
  }

  UniqueFd Accept() const {
    if (!WaitReadable(socket.get(), kLong)) return {};
    return UniqueFd(accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }
  bool WasCalled() const { return WaitReadable(socket.get(), {}); }
  std::string At(std::string_view host) const { return fmt::format("{}:{}", host, port); }

  UniqueFd socket;
  uint16_t port = 0;
};

void Say(const UniqueFd& socket, std::string_view bytes) {
  ASSERT_OK(Send(socket.get(), bytes, Event()));
}

UniqueFd Call(const Listener& listener, std::string_view bytes) {
  UniqueFd socket = ConnectToAny(Loopback(""), listener.port, Event()).value();
  Say(socket, bytes);
  return socket;
}

// Up to `end`, or else to the end of the stream.
std::string RunComparison(const UniqueFd& socket, std::string_view end = "") {
  std::string heard;
  const Event never;
  while ((end.empty() || !heard.ends_with(end)) && Receive(socket.get(), heard, never).ok())
    continue;
  return heard;
}

std::string Tunnel(const std::string& target) {
  return fmt::format("CONNECT {} HTTP/1.1\r\n\r\n", target);
}

class ProxyTest : public testing::Test {
 protected:
  void Start(const std::vector<std::string>& entries, const std::string& upstream = "",
             const LookUp& look_up = Loopback) {
    const AllowList allowed = AllowList::Parse(entries).value();
    std::vector<UniqueFd> forwarded;
    if (allowed.LoopbackPorts().size() == 1) forwarded.push_back(std::move(forwarded_.socket));
    const auto variables = [&](std::string_view name) {
      return name == "all_proxy" ? upstream : "";
    };
    proxy_ =
        Proxy::Start(allowed, std::move(door_.socket), std::move(forwarded), variables, look_up)
            .value();
  }
  void StartForServer(const std::string& upstream = "") {
    Start({server_.At("listed.test"), server_.At("127.0.0.1")}, upstream);
  }
  v1::RunResult Finish() {
    v1::RunResult result;
    proxy_->Finish(result);
    return result;
  }

  Listener server_;
  Listener door_;
  Listener forwarded_;
  std::unique_ptr<Proxy> proxy_;
};

TEST_F(ProxyTest, ATunnelCarriesBothWaysPastAHalfCloseAndIsCounted) {
  StartForServer();
  const UniqueFd client = Call(door_, Tunnel(server_.At("Listed.Test")) + "early");
  shutdown(client.get(), SHUT_WR);
  UniqueFd served = server_.Accept();
  EXPECT_EQ(RunComparison(served), "early");
  const std::string large(8 << 20, 'x');
  const std::jthread answering([&] {
    Say(served, large);
    served.Reset();
  });
  EXPECT_TRUE(RunComparison(client) == "HTTP/1.1 200 Connection established\r\n\r\n" + large);

  const v1::RunResult result = Finish();
  ASSERT_EQ(result.connections_size(), 1);
  EXPECT_EQ(result.connections(0).address(), server_.At("listed.test"));
  EXPECT_EQ(result.connections(0).received_mib(), 8);
  EXPECT_EQ(result.violations_size(), 0);
}

TEST_F(ProxyTest, DenialsAreExplainedCountedAndBounded) {
  Start({server_.At("listed.test")});
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(RunComparison(Call(door_, Tunnel(server_.At("listed.test")))),
                StartsWith("HTTP/1.1 403 Patchvet: denied a connection to listed.test"));
  }
  for (int i = 0; i < 80; ++i)
    RunComparison(Call(door_, Tunnel(server_.At(fmt::format("x{}.test", i)))));
  const v1::RunResult result = Finish();
  EXPECT_FALSE(server_.WasCalled());
  ASSERT_EQ(result.violations_size(), 51);
  EXPECT_EQ(result.violations(0).rule(), "connection");
  EXPECT_EQ(result.violations(0).subject(), server_.At("listed.test"));
  EXPECT_EQ(result.violations(0).count(), 2);
  EXPECT_THAT(result.violations(0).message(), HasSubstr(server_.At("private address 127.0.0.1")));
  EXPECT_EQ(result.violations(1).subject(), "other hosts");
  EXPECT_EQ(result.violations(1).count(), 31);
}

TEST_F(ProxyTest, ARequestForAUrlIsTheOnlyOneOnItsConnection) {
  const Listener upstream;
  StartForServer(fmt::format("http://me:p%40ss@{}/", upstream.At("proxy.test")));
  const std::string host = server_.At("listed.test");
  const UniqueFd client =
      Call(door_, fmt::format("POST http://{}/a?b HTTP/1.1\r\nHost: other.test\r\nAccept: */*\r\n"
                              "Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi"
                              "GET http://other.test/ HTTP/1.1\r\n\r\n",
                              host));
  shutdown(client.get(), SHUT_WR);
  UniqueFd served = upstream.Accept();
  EXPECT_EQ(RunComparison(served),
            fmt::format("POST http://{0}/a?b HTTP/1.1\r\nHost: {0}\r\n"
                        "Proxy-Authorization: Basic bWU6cEBzcw==\r\nAccept: */*\r\n"
                        "Content-Length: 2\r\nConnection: close\r\n\r\nhi",
                        host));
  Say(served, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nyes");
  served.Reset();
  EXPECT_EQ(RunComparison(client),
            "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\nyes");
}

TEST_F(ProxyTest, ATunnelGoesThroughTheHostsProxyWhoseWordsStayOnTheHost) {
  const Listener upstream;
  StartForServer(upstream.At("me:secret@127.0.0.1"));
  const auto ask = [&](std::string_view answer) {
    const UniqueFd client = Call(door_, Tunnel(server_.At("listed.test")));
    UniqueFd served = upstream.Accept();
    EXPECT_THAT(RunComparison(served, "\r\n\r\n"), StartsWith(server_.At("CONNECT listed.test")));
    Say(served, answer);
    served.Reset();
    return RunComparison(client);
  };
  EXPECT_THAT(ask("HTTP/1.0 200 OK\r\nUser: me\r\n\r\nhello"),
              EndsWith("established\r\n\r\nhello"));
  EXPECT_THAT(ask("HTTP/1.1 407 Bad secret\r\n\r\n"), EndsWith("own proxy answered 407\n"));
  EXPECT_FALSE(server_.WasCalled());
}

TEST_F(ProxyTest, AForwardedPortDeliversWhatACommandSentJustBeforeItEnded) {
  StartForServer();
  Call(forwarded_, "last words");
  const v1::RunResult result = Finish();
  EXPECT_EQ(RunComparison(server_.Accept()), "last words");
  ASSERT_EQ(result.connections_size(), 1);
  EXPECT_EQ(result.connections(0).address(), server_.At("127.0.0.1"));
}

TEST_F(ProxyTest, BadRequestsGetACause) {
  StartForServer();
  EXPECT_THAT(RunComparison(Call(door_, "hello\n\n")),
              StartsWith("HTTP/1.1 400 Patchvet: malformed"));
  EXPECT_THAT(RunComparison(Call(door_, std::string(100'000, 'a'))), HasSubstr("too large"));
}

TEST_F(ProxyTest, TheEndWaitsForNoLookUpAndNoOpenConnection) {
  const auto asked = std::make_shared<std::promise<void>>();
  std::promise<void> answer;
  Start({server_.At("listed.test"), server_.At("127.0.0.1")}, "",
        [asked, answered = answer.get_future().share()](const std::string&) {
          asked->set_value();
          answered.wait();
          return std::vector<IpAddress>();
        });
  const UniqueFd looking_up = Call(door_, Tunnel(server_.At("listed.test")));
  const UniqueFd silent = Call(door_, "");
  const UniqueFd open = Call(forwarded_, "");
  const UniqueFd served = server_.Accept();
  asked->get_future().wait();
  EXPECT_EQ(Finish().connections_size(), 1);
  EXPECT_TRUE(WaitReadable(served.get(), kLong));
  answer.set_value();
}

TEST_F(ProxyTest, ConnectionsPastTheBoundWaitTheirTurn) {
  StartForServer();
  std::vector<UniqueFd> idle(260);
  for (UniqueFd& client : idle) client = Call(door_, "");
  const UniqueFd late = Call(door_, Tunnel(server_.At("listed.test")));
  EXPECT_FALSE(WaitReadable(late.get(), std::chrono::milliseconds(200)));
  idle.clear();
  EXPECT_THAT(RunComparison(late, "\r\n\r\n"), StartsWith("HTTP/1.1 200"));
}

}  // namespace
}  // namespace patchvet
