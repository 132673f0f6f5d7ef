#include "base/text.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/numbers.h"
#include "base/trees.h"
#include "base/url.h"

namespace patchvet {
namespace {

TEST(Text, AnyBytesBecomeValidAndValidTextIsKept) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string text = ToValidUtf8(bytes);
    RC_ASSERT(IsValidUtf8(text) && ToValidUtf8(text) == text);
    RC_ASSERT(IsValidUtf8(Abbreviate(text, 7)));
  }));
  for (const char* invalid : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_FALSE(IsValidUtf8(invalid));
  }
}

TEST(Text, SavedTextLosesItsMark) {
  EXPECT_EQ(DecodeSavedText("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(DecodeSavedText({"\xFF\xFE\xE9\0\x3D\xD8\0\xDE", 8}), "é😀");
}

TEST(Text, DamageInUtf16HidesNothingAfterIt) {
  std::string bytes = "\xFF\xFE";
  for (int i = 0; i < 30'000; ++i) bytes.append("a\0\x3D\xD8", 4);  // Half of a pair.
  EXPECT_EQ(DecodeSavedText(bytes.append("z\0", 2)), std::string(30'000, 'a') + 'z');
  EXPECT_EQ(FromCodePoints(ToCodePoints("é\xFF😀")), "é\uFFFD😀");
}

TEST(Url, SplitsAtTheLastAtSignOfTheAuthority) {
  const UrlParts url = SplitUrl("HTTP://me:p@ss@[::1]:80/a@b?c");
  EXPECT_EQ(url.scheme, "http");
  EXPECT_EQ(url.login, "me:p@ss");
  EXPECT_EQ(url.host_and_port, "[::1]:80");
  EXPECT_EQ(url.rest, "/a@b?c");
  EXPECT_EQ(PercentDecode("a%40+%zz%4"), "a@+%zz%4");
}

TEST(Numbers, ReadsUnitsAsPeopleWriteThem) {
  EXPECT_EQ(ParseDuration("1h 30m", "t").value().count(), 5'400'000);
  EXPECT_EQ(ParseDuration("1.5", "t").value().count(), 1500);
  EXPECT_EQ(ParseSize("256 mib", "s").value(), 256 << 20);
  EXPECT_EQ(ParseSize("2GB", "s").value(), 2'000'000'000);
  EXPECT_EQ(FormatSize(3 << 29) + FormatDuration(std::chrono::seconds(3)), "1.5GiB3s");
  for (const char* wrong : {"", "0", "-1s", "nan", "inf", "1e99", "3 4", "1m30", "5x"}) {
    EXPECT_FALSE(ParseDuration(wrong, "t").ok()) << wrong;
  }
}

TEST(PatchedTree, AFolderGoesWithItsLastFile) {
  const MemoryTree base({{"a/b/c", {}}, {"a/d", {}}, {"e", {}}});
  const ChangeSet changes = {{"a/b/c", File{}, {}}, {"e", File{}, {}}, {"e/f", {}, File{}}};
  const PatchedTree patched(base, changes);
  EXPECT_EQ(patched.Mode("a/b"), std::nullopt);
  EXPECT_EQ(patched.Mode("a"), FileMode::kFolder);
  EXPECT_EQ(patched.Mode("e"), FileMode::kFolder);
  EXPECT_EQ(patched.Paths(), (std::vector<std::string>{"a/d", "e/f"}));
}

}  // namespace
}  // namespace patchvet
