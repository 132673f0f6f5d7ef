#include "runners/reports/tap.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> Rows(std::string_view text) {
  const TapReport report = ParseTap(text).value_or(TapReport{.shortfall = "no TAP"});
  std::vector<std::string> rows;
  rows.reserve(report.results.size() + 1);
  for (const v1::TestResult& result : report.results) {
    rows.push_back(v1::TestStatus::Value_Name(result.status()) + ' ' + result.id());
  }
  if (!report.shortfall.empty()) rows.push_back(report.shortfall);
  return rows;
}

TEST(Tap, DirectivesAreNoPasses) {
  EXPECT_THAT(Rows("1..5\nok 1 - a \\# b\nok 2 c # SKIP no disk\nnot ok 3 d # todo\nok 4\n"
                   "not ok 5 - e # skip\n"),
              ElementsAre("PASSED a # b", "SKIPPED c", "SKIPPED d", "PASSED test 4", "FAILED e"));
}

TEST(Tap, ATestToDoPassesOrFailsAsExpected) {
  const TapReport report = *ParseTap(
      "1..3\nok 1 - a # TODO\n  ---\n  duration_ms: 250\n  ...\nnot ok 2 - b # TODO\n"
      "ok 3 - c # time=500ms\n");
  ASSERT_EQ(report.results.size(), 3);
  EXPECT_EQ(report.results[0].status(), v1::TestStatus::PASSED);
  EXPECT_EQ(report.results[0].seconds(), 0.25);
  EXPECT_EQ(report.results[1].status(), v1::TestStatus::SKIPPED);
  EXPECT_EQ(report.results[1].exception(), "xfail");
  EXPECT_EQ(report.results[2].seconds(), 0.5);
}

TEST(Tap, ReadsAsSavedAnywhere) {
  EXPECT_THAT(Rows("\xEF\xBB\xBF"
                   "1..1\r\n\r\nnoise\r\n\x1b[32mok\x1b[0m 1 - a # time=2.5ms\r\n"),
              ElementsAre("PASSED a"));
}

TEST(Tap, SubtestsAreNamedAfterTheirParents) {
  EXPECT_THAT(Rows("TAP version 14\n# Subtest: a\n    # Subtest: b\n        not ok 1 - c\n"
                   "        1..1\n    not ok 1 - b\n    1..1\nnot ok 1 - a\n"
                   "# Subtest: d\n    ok 1 - e\n"),
              ElementsAre("FAILED a::b::c", "FAILED a::b", "FAILED a", "PASSED d::e",
                          "its TAP ends without a plan"));
}

TEST(Tap, CommentsNameTapesGroups) {
  EXPECT_THAT(Rows("TAP version 13\n# a\nok 1 equal\n# b\nok 2 equal\n\n1..2\n# tests 2\n"),
              ElementsAre("PASSED a::equal", "PASSED b::equal"));
}

TEST(Tap, DiagnosticsExplainAndAreNoResults) {
  const std::string text = "1..1\nnot ok 1 a\n  ---\n  got: |-\n    ok 2 b\n  ...\n# at a.t\n";
  EXPECT_THAT(Rows(text), ElementsAre("FAILED a"));
  EXPECT_EQ(ParseTap(text).value_or(TapReport{}).results.at(0).message(),
            "got: |-\n  ok 2 b\nat a.t");
}

TEST(Tap, SaysWhatIsMissing) {
  EXPECT_THAT(Rows("1..2\nok 1 a\n").back(), HasSubstr("plans 2 tests and holds 1"));
  EXPECT_EQ(Rows("1..2\nok 1 a\nBail out! no disk\n").back(), "Bail out! no disk");
  EXPECT_THAT(Rows("1..1\nok 1 a\nok 1 b\n1..1\n"), ElementsAre("PASSED a", "PASSED b"));
  EXPECT_THAT(Rows("ok\nok  \texample.com/shop\t0.01s\n"), ElementsAre("no TAP"));
}

TEST(Tap, AnyMixOfLinesGivesValidText) {
  const auto piece =
      rc::gen::element<std::string>("ok", "not ok", " 1", "    ", "\n", "\n",
                                    "# Subtest: ", "  ---", "  ...", "1..1", "\xff", "# SKIP", "#");
  EXPECT_TRUE(rc::check([&] {
    const std::string text =
        "1..1\n" + Join(*rc::gen::container<std::vector<std::string>>(piece), "");
    const TapReport report = ParseTap(text).value_or(TapReport{});
    for (const v1::TestResult& result : report.results) {
      RC_ASSERT(!result.id().empty() && IsValidUtf8(result.id() + result.message()));
    }
  }));
}

}  // namespace
}  // namespace patchvet
