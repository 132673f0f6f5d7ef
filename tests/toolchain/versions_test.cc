#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "toolchain/tool_choice.h"
#include "toolchain/version_range.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(VersionRangeTest, ReadsTheNotationsOfManifests) {
  const std::pair<const char*, const char*> cases[] = {
      {"3.9", ">=3.9,<3.10"},
      {"v20.x", ">=20,<21"},
      {">=3.8, !=3.9.*, <4", ">=3.8,<3.9|>=3.10,<4"},
      {"^18.17 || >=20", ">=18.17,<19|>=20"},
      {"^0.3", ">=0.3,<0.4"},
      {"~1.2.3", ">=1.2.3,<1.3"},
      {"~=3.10", ">=3.10,<4"},
      {"~> 2.7.1", ">=2.7.1,<2.8"},
      {"16 - 18", ">=16,<19"},
      {"*", ""},
      {"1; rm -rf $HOME", ">=1,<2"},
  };
  for (const auto& [text, read] : cases) EXPECT_EQ(VersionRange::Parse(text).Text(), read) << text;
  EXPECT_TRUE(VersionRange::Parse(">=4,<3").empty());
  EXPECT_EQ(VersionRange::Parse(">=3.8,<3.12").Example(2), "3.11");
  EXPECT_EQ(VersionRange::Parse(">=3.8").Example(2), "latest");
}

TEST(VersionRangeTest, IsASetWhoseTextHoldsOnlyNumbersAndSigns) {
  const std::vector<std::string> signs = {
      "", ">=", ">", "<", "<=", "!=", "^", "~", "~=", "|| ", "$(", "'"};
  std::mt19937 random(1);
  const auto version = [&](size_t parts) {
    std::string text = std::to_string(1 + random() % 3);
    while (--parts > 0) text += '.' + std::to_string(random() % 3);
    return text;
  };
  const auto range = [&] {
    std::string text;
    for (size_t terms = 1 + random() % 3; terms > 0; --terms) {
      text += signs[random() % signs.size()];
      text += version(1 + random() % 3) + ' ';
    }
    return VersionRange::Parse(text);
  };
  for (int round = 0; round < 1000; ++round) {
    const VersionRange a = range();
    const VersionRange b = range();
    const std::string one = version(3);
    ASSERT_EQ((a & b).Admits(one), a.Admits(one) && b.Admits(one)) << a.Text() << ' ' << b.Text();
    if (a.empty()) continue;
    ASSERT_EQ(VersionRange::Parse(a.Text()), a) << a.Text();
    ASSERT_EQ(a.Text().find_first_not_of("0123456789.<>=,|"), std::string::npos);
    ASSERT_TRUE(a.Admits(a.Example(2))) << a.Text();
  }
}

class ChoiceTest : public testing::Test {
 protected:
  // The host's default is 3.11.7. It also has 3.9.1 and 3.9.5, and its manager can get 3.13.0.
  ToolChoice Choose(const std::string& range, const std::string& pin = "") {
    ToolNeed need{.tool = {.program = "tool", .series = 2, .is_language = true}};
    need.Narrow({.range = range, .pin = pin, .source = "file"});
    const auto fetch = [this](const VersionRange& versions, const std::string& /*channel*/) {
      fetched_.push_back(versions.Text());
      return versions.Admits("3.13.0") ? std::optional(ChosenTool{.version = "3.13.0"})
                                       : std::nullopt;
    };
    const auto installed = [] {
      return std::vector<ChosenTool>{{.version = "3.9.1"}, {.version = "3.9.5"}};
    };
    return ChooseVersion(need, {ChosenTool{.version = "3.11.7"}, installed, fetch});
  }

  std::string VersionFor(const std::string& range, const std::string& pin = "") {
    return Choose(range, pin).tool.value_or(ChosenTool()).version;
  }

  std::vector<std::string> fetched_;
};

TEST_F(ChoiceTest, WhatIsInstalledComesFirst) {
  EXPECT_EQ(VersionFor(">=3.8"), "3.11.7");
  EXPECT_EQ(VersionFor("<3.10"), "3.9.5");
  EXPECT_EQ(VersionFor(">=3.8", "3.9.1"), "3.9.1");
  EXPECT_EQ(VersionFor(">=3.10", "3.9"), "3.11.7");
  EXPECT_THAT(fetched_, IsEmpty());
}

TEST_F(ChoiceTest, ALanguageIsFetchedInTheLowestSeriesThatCanBeHad) {
  EXPECT_EQ(VersionFor(">=3.12"), "3.13.0");
  EXPECT_THAT(fetched_, ElementsAre(">=3.12,<3.13", ">=3.13,<3.14"));
}

TEST_F(ChoiceTest, AStandInNamesTheWishThatItFallsShortOf) {
  EXPECT_EQ(VersionFor("", "3.9.3"), "3.9.5");
  EXPECT_EQ(Choose("", "3.9.3").unmet, "`3.9.3` (file)");
  EXPECT_EQ(Choose(">=4").unmet, "`>=4` (file)");
}

}  // namespace
}  // namespace patchvet
