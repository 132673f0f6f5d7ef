#include "runners/reports/junit.h"

#include <fcntl.h>

#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/unique_fd.h"
#include "runners/collector.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Summary(std::string_view xml) {
  const auto cases = ParseJunit(xml);
  if (!cases.ok()) return {std::string(Message(cases.status()))};
  std::vector<std::string> rows;
  for (const JunitCase& test : *cases) {
    const v1::TestResult& result = test.result;
    rows.push_back(fmt::format("{}|{}|{}", result.id(),
                               result.status() == v1::TestStatus::FAILED
                                   ? v1::Failure::Value_Name(result.failure())
                                   : v1::TestStatus::Value_Name(result.status()),
                               result.message()));
  }
  return rows;
}

TEST(Junit, ReadsSurefireAndGradle) {
  const std::string xml = R"xml(<testsuite name="a.T">
    <testcase name="ok" classname="a.T"><flakyFailure message="once"/></testcase>
    <testcase name="no" classname="a.T"><failure message="1 != 2" type="AssertionError"/></testcase>
    <testcase name="" classname="a.T"><error message="set-up" type="a.Oops"/></testcase>
    <testcase name="g()" classname="a.T"><failure message="m" type="a.IOException"/></testcase>
    <testcase name="off" classname="a.T"><skipped message="later"/></testcase></testsuite>)xml";
  EXPECT_THAT(Summary("\xEF\xBB\xBF" + xml),
              ElementsAre("a.T::ok|PASSED|", "a.T::no|ASSERTION|1 != 2", "a.T|EXCEPTION|set-up",
                          "a.T::g()|EXCEPTION|m", "a.T::off|SKIPPED|later"));
}

TEST(Junit, ATestThatCTestCouldNotStartHasFailed) {
  EXPECT_THAT(Summary(R"xml(<testsuite name="(empty)">
    <testcase name="a" classname="a" status="notrun">
      <skipped message="Unable to find executable"/></testcase>
    <testcase name="b" classname="b" status="notrun">
      <skipped message="SKIP_RETURN_CODE=77"/></testcase>
    <testcase name="c" classname="c" status="disabled"/>
    <testcase name="d" classname="d" status="fail"><failure message="Timeout"/></testcase>
    </testsuite>)xml"),
              ElementsAre("a|BUILD|Unable to find executable", "b|SKIPPED|SKIP_RETURN_CODE=77",
                          "c|SKIPPED|", "d|TIMEOUT|Timeout"));
}

TEST(Junit, ReadsGoogleTestJestAndNode) {
  EXPECT_THAT(Summary(R"xml(<testsuites><testsuite name="S">
    <testcase name="Two" classname="S"><failure message="one"/><failure message="two"/></testcase>
    <testcase name="Off" classname="S" status="notrun" result="suppressed"/>
    <testcase name="S adds" classname="S adds"><failure>TypeError: x
    at f (a.js:1:1)</failure></testcase>
    <testsuite name="in"><testcase name="n" classname="test"/></testsuite>
    </testsuite></testsuites>)xml"),
              ElementsAre("S::Two|ASSERTION|one\ntwo", "S::Off|SKIPPED|",
                          "S adds|EXCEPTION|TypeError: x", "S::in::n|PASSED|"));
}

TEST(Junit, RefusesWhatIsCutShortForeignOrDeep) {
  EXPECT_FALSE(ParseJunit(R"(<testsuite><testcase name="a"/>)").ok());
  EXPECT_FALSE(ParseJunit("<project/>").ok());
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "<testsuite>";
  for (int i = 0; i < 100000; ++i) deep += "</testsuite>";
  EXPECT_THAT(Summary(deep), ElementsAre("its suites are nested too deeply"));
}

RC_GTEST_PROP(Junit, IdsNeverRepeat, ()) {
  const auto names = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("a", "a#2", "a#3", "a#2#2"));
  UniqueIds ids;
  std::set<std::string> seen;
  for (const std::string& name : names) RC_ASSERT(seen.insert(ids.Take(name)).second);
}

TEST(Junit, GathersByGlobThroughNoLink) {
  const test::ScratchFolder scratch;
  scratch.Write({{"p/out/a.xml", "a"},
                 {"p/m/target/b.xml", "b"},
                 {"p/m/c.tap", "c"},
                 {"p/m/out/d.xml", "d"},
                 {"up.xml", "u"},
                 {"other/e.xml", "e"}});
  scratch.Shell("ln -s ../../other/e.xml p/out/link.xml; ln -s ../other p/target; mkfifo p/f.tap");
  const UniqueFd folder(open(scratch.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ASSERT_OK_AND_ASSIGN(
      const auto files,
      GatherReports(folder.get(), "p", {"out/*.xml", "**/target/*.xml", "*.tap", "../up.xml"}));
  std::string contents;
  for (const ReportFile& file : files) contents += file.content;
  EXPECT_EQ(contents, "cbau");
}

}  // namespace
}  // namespace patchvet
