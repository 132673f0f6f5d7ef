#include "http/url.h"

#include <gtest/gtest.h>

#include "base/url.h"

namespace patchvet::http {
namespace {

TEST(Url, KeepsCredentialsApart) {
  for (const std::string login : {"me:p%40ss", "me:p@ss"}) {
    const std::string text = "HTTPS://" + login + "@git.example.com:8443/a/b.git";
    EXPECT_EQ(WithoutLogin(text), "https://git.example.com:8443/a/b.git");
    const Url url = Url::ParseRemote(text).value();
    EXPECT_EQ(url.password, "p@ss");
    EXPECT_EQ(url.Origin() + ' ' + url.path, "https://git.example.com:8443 a/b.git");
  }
  EXPECT_EQ(WithoutLogin("ssh://git:secret@example.com/a"), "ssh://git@example.com/a");
  EXPECT_EQ(WithoutLogin("ssh://git@example.com:22/a@b"), "ssh://git@example.com:22/a@b");
  EXPECT_EQ(Url::ParseRemote("git@example.com:a/b.git").value().host, "example.com");
}

TEST(Url, APathIsNoRemote) {
  EXPECT_FALSE(IsRemote("/srv/a:b"));
  EXPECT_FALSE(IsRemote("shop"));
  EXPECT_FALSE(Url::ParseRemote("file:///srv/a"));
}

TEST(Url, AnyBytesComeBackFromTheirEncoding) {
  const std::string text("a/b c+%\0\xff", 9);
  EXPECT_EQ(PercentEncode(text), "a%2Fb%20c%2B%25%00%FF");
  EXPECT_EQ(PercentDecode(PercentEncode(text)), text);
}

TEST(Url, PlainHttpIsExposedUnlessItIsPlainlyToLoopback) {
  for (const char* url : {"http://localhost:80/a", "HTTP://u:p@127.0.0.2", "http://[::1]:9/"})
    EXPECT_EQ(ChannelOf(url), Channel::kLoopback) << url;
  for (const char* url :
       {"http://localhost.invalid/", "http://localhost@a.invalid/", "http://a.invalid#@localhost/",
        "http://a.invalid\\@localhost/", "http://a@b.invalid@localhost/", "http://127.0.0.999/",
        "http:/localhost/"}) {
    EXPECT_EQ(ChannelOf(url), Channel::kExposed) << url;
  }
  EXPECT_EQ(ChannelOf("https://a.invalid/"), Channel::kOther);
}

}  // namespace
}  // namespace patchvet::http
