#include "base/text.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/numbers.h"
#include "base/trees.h"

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
