// The allow-list's rules, without any connection.
#include <atomic>
#include <map>
#include <memory>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "sandbox/network/environment.h"
#include "sandbox/network/gateway.h"
#include "sandbox/network/http.h"
#include "sandbox/network/proxy.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Variables With(test::Contents values) {
  return [values = std::move(values)](const char* name) {
    return values.contains(name) ? values.at(name) : "";
  };
}

bool Lists(const std::string& entry, std::string_view target) {
  return AllowList::Parse({entry}).value().Lists(Endpoint::Parse(target).value());
}

// The addresses that would be connected to, "proxy", or why not, if every name has `answers`.
std::string RouteOf(const std::vector<std::string>& entries, std::string_view target,
                    const std::vector<std::string>& answers, const test::Contents& variables = {}) {
  Gateway gateway(AllowList::Parse(entries).value(), HostProxies(With(variables)),
                  [answers](const std::string&) {
                    std::vector<IpAddress> addresses;
                    addresses.reserve(answers.size());
                    for (const auto& text : answers) addresses.push_back(*IpAddress::Parse(text));
                    return addresses;
                  });
  const auto route = gateway.FindRoute(Endpoint::Parse(target).value(), false);
  if (!route.ok()) return std::string(Message(route.status()));
  if (route->upstream) return "proxy";
  std::string text;
  for (const IpAddress& address : route->addresses) text.append(address.Text()).append(";");
  return text;
}

TEST(AllowList, OpensJustWhatIsListed) {
  EXPECT_TRUE(Lists(" Example.COM.:443\r", "EXAMPLE.com:443"));
  EXPECT_FALSE(Lists("example.com:443", "example.com:80"));
  EXPECT_FALSE(Lists("example.com:443", "a.example.com:443"));
  EXPECT_TRUE(Lists("example.com", "example.com:80"));
  EXPECT_TRUE(Lists("example.com", "example.com:443"));
  EXPECT_FALSE(Lists("example.com", "example.com:22"));
  EXPECT_TRUE(Lists("*.example.com:443", "a.b.example.com:443"));
  EXPECT_FALSE(Lists("*.example.com:443", "example.com:443"));
  EXPECT_FALSE(Lists("*.example.com:443", "badexample.com:443"));
  EXPECT_TRUE(Lists("10.1.2.3:80", "[::ffff:a01:203]:80"));
  EXPECT_TRUE(Lists("FD00:0::1", "[fd00::1]:443"));
  EXPECT_TRUE(Lists("10.0.0.0/9:80", "10.127.0.1:80"));
  EXPECT_FALSE(Lists("10.0.0.0/9:80", "10.128.0.1:80"));
  EXPECT_FALSE(Lists("[::/0]:80", "10.0.0.1:80"));
  EXPECT_TRUE(Lists("localhost:80", "[::1]:80"));
  EXPECT_FALSE(Lists("localhost:80", "127.0.0.2:80"));
}

TEST(AllowList, SaysWhatIsWrongWithAnEntry) {
  const test::Contents causes = {
      {"", "no host name"},           {"https://example.com", "URL"},
      {"example.com:0", "port"},      {"example.com:65536", "port"},
      {"example.com:", "port"},       {"*:443", "only stands first"},
      {"a.com,b.com", "of its own"},  {"example.com/simple", "no host name"},
      {"2130706433", "no host name"}, {"0x7f.1:80", "no host name"},
      {"[::1:80", "not closed"},      {"10.0.0.0/33", "no host name"},
  };
  for (const auto& [entry, cause] : causes) {
    const absl::Status status = AllowList::Parse({entry}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << entry;
    EXPECT_THAT(std::string(Message(status)), HasSubstr(cause)) << entry;
  }
}

TEST(AllowList, GivesEachLoopbackPortOnce) {
  EXPECT_THAT(
      AllowList::Parse({"localhost:9", "127.0.0.1:9", "[::1]:7", "example.com:8", "10.0.0.1:6"})
          ->LoopbackPorts(),
      ElementsAre(7, 9));
}

TEST(Route, AListedNameLeadsToNoPrivateAddressUnlessThatIsListed) {
  for (const std::string address :
       {"127.0.0.1", "0.0.0.0", "10.0.0.1", "172.31.255.255", "192.168.1.1", "169.254.1.1",
        "100.64.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "ff02::1",
        "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1"}) {
    EXPECT_THAT(RouteOf({"example.com"}, "example.com:443", {address}), HasSubstr("private"));
    EXPECT_EQ(RouteOf({"example.com", address}, "example.com:443", {address}),
              IpAddress::Parse(address)->Text() + ';');
  }
  EXPECT_THAT(RouteOf({"example.com", "10.0.0.1:22"}, "example.com:443", {"10.0.0.1"}),
              HasSubstr("10.0.0.1:443"));
  EXPECT_EQ(RouteOf({"example.com"}, "example.com:443", {"10.0.0.1", "172.32.0.1", "2600::1"}),
            "172.32.0.1;2600::1;");
  EXPECT_EQ(RouteOf({"example.com"}, "example.com:443", {"192.0.2.1"}), "192.0.2.1;");
}

TEST(Route, OnlyAListedNameIsResolvedAndOnlyOnce) {
  const auto asked = std::make_shared<std::atomic<int>>();
  Gateway gateway(AllowList::Parse({"example.com"}).value(), {}, [asked](const std::string&) {
    ++*asked;
    return std::vector{*IpAddress::Parse("172.32.0.1")};
  });
  EXPECT_TRUE(absl::IsPermissionDenied(gateway.FindRoute({"other.example", 443}, false).status()));
  EXPECT_EQ(*asked, 0);
  EXPECT_TRUE(gateway.FindRoute({"example.com", 443}, false).ok());
  EXPECT_TRUE(gateway.FindRoute({"example.com", 80}, true).ok());
  EXPECT_EQ(*asked, 1);
}

TEST(Route, FollowsTheHostsProxySettings) {
  const auto route = [](const std::string& no_proxy, const std::vector<std::string>& answers) {
    return RouteOf({"a.example.com"}, "a.example.com:443", answers,
                   {{"HTTPS_PROXY", "proxy.example:3128"}, {"no_proxy", no_proxy}});
  };
  EXPECT_EQ(route("", {}), "proxy");
  EXPECT_THAT(route("", {"172.32.0.1", "10.0.0.1"}), HasSubstr("private"));
  for (const char* other : {"ample.com", "example.com:80", "10.0.0.0/8", "."}) {
    EXPECT_EQ(route(other, {"172.32.0.1"}), "proxy") << other;
  }
  for (const char* bypass : {"*", "x, Example.com", ".example.com", "*.example.com:443"}) {
    EXPECT_EQ(route(bypass, {"172.32.0.1"}), "172.32.0.1;") << bypass;
  }
  const std::string refusal = RouteOf({"example.com"}, "example.com:443", {"172.32.0.1"},
                                      {{"all_proxy", "socks5://me:secret@proxy.example"}});
  EXPECT_THAT(refusal, HasSubstr("http://"));
  EXPECT_THAT(refusal, Not(HasSubstr("secret")));
}

TEST(Http, RefusesRequestsThatTwoReadersCouldTakeDifferently) {
  const std::string start = "POST http://example.com/ HTTP/1.1\r\n";
  ASSERT_OK(ProxyRequest::Parse(start + "Content-Length: 1\r\n\r\n").status());
  for (const char* headers :
       {"Content-Length: 1\r\nTransfer-Encoding: chunked", "Content-Length: 1\r\nContent-Length: 2",
        "Content-Length: -1", "Content-Length : 1", "Transfer-Encoding: gzip, chunked",
        "A: b\r\n folded", "A: b\rContent-Length: 1"}) {
    EXPECT_FALSE(ProxyRequest::Parse(fmt::format("{}{}\r\n\r\n", start, headers)).ok()) << headers;
  }
  EXPECT_FALSE(ProxyRequest::Parse("TRACE http://example.com/ HTTP/1.1\r\n\r\n").ok());
  EXPECT_FALSE(ProxyRequest::Parse("GET / HTTP/1.1\r\nHost: example.com\r\n\r\n").ok());
}

ProxyRequest ChunkedRequest() {
  return ProxyRequest::Parse(
             "POST http://example.com/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
      .value();
}

// The data of a whole chunked body that has nothing after it.
std::optional<std::string> Unchunked(std::string_view body) {
  for (std::string data; Contains(body, "\r\n");) {
    const auto [digits, rest] = SplitOnce(body, "\r\n");
    const size_t size = std::stoul(std::string(digits), nullptr, 16);
    if (size == 0) return rest == "\r\n" ? std::optional(data) : std::nullopt;
    if (rest.substr(size, 2) != "\r\n") break;
    data += rest.substr(0, size);
    body = rest.substr(size + 2);
  }
  return std::nullopt;
}

TEST(Http, AChunkedBodyEndsWhereItSaysHoweverItArrives) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& chunks, const std::string& after) {
    std::string sent;
    for (const std::string& chunk : chunks) {
      if (!chunk.empty()) sent += fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk);
    }
    sent += (*rc::gen::arbitrary<bool>() ? "0\r\n\r\n" : "0;a=b\r\nTrailer: c\r\n\r\n") + after;
    const size_t step = *rc::gen::inRange<size_t>(1, 50);
    ProxyRequest request = ChunkedRequest();
    std::string passed;
    for (size_t at = 0; at < sent.size(); at += step)
      RC_ASSERT(request.FilterBody(sent.substr(at, step), passed));
    RC_ASSERT(Unchunked(passed) == Join(chunks, ""));
  }));
}

TEST(Http, AChunkMayBeLargeButNotItsHeaderOrTheTrailers) {
  const std::string large(100'000, 'a');
  std::string passed;
  EXPECT_TRUE(ChunkedRequest().FilterBody(
      fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", large.size(), large), passed));
  EXPECT_TRUE(Unchunked(passed) == large);
  for (const std::string& body : {"1;" + large + "\r\n", "0\r\nA: " + large + "\r\n\r\n",
                                  std::string("x\r\n"), std::string("1\r\nabc\r\n0\r\n\r\n")}) {
    EXPECT_FALSE(ChunkedRequest().FilterBody(body, passed)) << body.substr(0, 20);
  }
}

TEST(Http, TheLargestHeadIsReadAndNoLengthIsAllocated) {
  std::string head = "PUT http://example.com?a HTTP/1.0\r\nContent-Length: 99999999999999\r\nA: ";
  head.append(kLargestHttpHead - head.size() - 4, 'b').append("\r\n\r\n");
  ProxyRequest request = ProxyRequest::Parse(head).value();
  EXPECT_TRUE(request.HeadForServer().starts_with("PUT /?a HTTP/1.0\r\nHost: example.com\r\nA: b"));
  std::string passed;
  EXPECT_TRUE(request.FilterBody("data", passed));
  EXPECT_EQ(passed, "data");
}

TEST(Certificates, TheHostsOwnAreCopiedWithoutAnyKey) {
  const auto block = [](const char* kind, const char* text) {
    return fmt::format("-----BEGIN {0}-----\r\n{1}\r\n-----END {0}-----\r\n", kind, text);
  };
  const test::ScratchFolder host;
  host.Write({{"both.pem", "\xef\xbb\xbf" + block("CERTIFICATE", "FirstOwn") +
                               "-----BEGIN CERTIFICATE-----\n" + block("PRIVATE KEY", "TheSecret") +
                               "-----END CERTIFICATE-----\n"},
              {"folder/1234abcd.0", block("CERTIFICATE", "SecondOwn")}});
  const Variables variables = With({{"REQUESTS_CA_BUNDLE", host.path() + "/both.pem"},
                                    {"SSL_CERT_DIR", host.path() + "/folder"}});
  const HostView view{.proxy_env = {"TOOL={port} {bundle}"},
                      .certificate_variables = {"REQUESTS_CA_BUNDLE"}};
  const auto files = CertificateFiles(view, variables);
  const std::string name = "ca-certificates.pem";
  const std::string& bundle = files.at(name);
  EXPECT_TRUE(Contains(bundle, "-----BEGIN CERTIFICATE-----\nFirstOwn\n"));
  EXPECT_TRUE(Contains(bundle, "SecondOwn"));
  EXPECT_FALSE(Contains(bundle, "TheSecret"));
  EXPECT_THAT(ProxyEnvironment(1, view, variables),
              testing::IsSupersetOf({"GIT_SSL_CAINFO=/run/patchvet/lib/" + name,
                                     "TOOL=1 /run/patchvet/lib/" + name}));
  EXPECT_THAT(CertificateFiles(view, With({})), IsEmpty());
}

}  // namespace
}  // namespace patchvet
