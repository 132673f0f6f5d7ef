#include "base/settings.h"

#include <gmock/gmock.h>

namespace patchvet {
namespace {

std::string ErrorOf(std::string_view text) {
  return std::string(Message(ParseSettings(text, "f.toml").status()));
}

TEST(Settings, AFileAsPeopleSaveItReadsLikeACleanOne) {
  for (const char* text :
       {"[test]\ncommand = \"make\"\n", "\xEF\xBB\xBF\r\n[test]\r\n\r\ncommand = \"make\"",
        "[Test]\rCommand = 'make'\r"}) {
    EXPECT_EQ(ParseSettings(text, "f.toml").value().test().command(), "make");
  }
}

TEST(Settings, AMistakeIsNamedWithItsLine) {
  EXPECT_EQ(ErrorOf("[sandbox]\nmemroy = '1GiB'"),
            "f.toml:2: unknown setting `sandbox.memroy`; did you mean `memory`?");
  EXPECT_EQ(ErrorOf("[sandbox]\nread_only = '/opt'"),
            "f.toml:2: `sandbox.read_only` must be a list");
  EXPECT_THAT(ErrorOf("\n\n[test"), testing::StartsWith("f.toml:3: "));
  EXPECT_THAT(ErrorOf("x = " + std::string(100'000, '[')), testing::StartsWith("f.toml:1: "));
}

}  // namespace
}  // namespace patchvet
