#include "runners/reports/result_details.h"

#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/trees.h"
#include "ecosystems/jvm/java_sources.h"
#include "ecosystems/node/skip_markers.h"
#include "runners/reports/finishing.h"
#include "runners/source_places.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using v1::Failure;
using v1::TestStatus;

MemoryTree TreeOf(const std::map<std::string, std::string>& texts) {
  MemoryTree::Files files;
  for (const auto& [path, text] : texts) files[path].content = text;
  return MemoryTree(std::move(files));
}

std::set<std::string> LabelsOf(const std::vector<std::string>& lines) {
  v1::TestResult result;
  SetFailedChecks(lines, result);
  return {result.failed_subtests().begin(), result.failed_subtests().end()};
}

TEST(FailedChecks, ALoneOneCountsOnlyIfTheTestGoesOn) {
  EXPECT_THAT(LabelsOf({"  EXPECT_EQ(a, b);"}), ElementsAre("EXPECT_EQ(a, b);"));
  EXPECT_THAT(LabelsOf({"\tt.Error(err)"}), ElementsAre("t.Error(err)"));
  EXPECT_THAT(LabelsOf({"ASSERT_EQ(a, b);"}), IsEmpty());
  EXPECT_THAT(LabelsOf({"t.Fatal(err.Error())"}), IsEmpty());
}

RC_GTEST_PROP(FailedChecks, OneMoreAnywhereAddsOneLabel, ()) {
  const auto line =
      rc::gen::element<std::string>("EXPECT_TRUE(a);", "  EXPECT_TRUE(a);", "CHECK(b)");
  auto lines = *rc::gen::container<std::vector<std::string>>(line);
  const std::set<std::string> before = LabelsOf(lines);
  lines.insert(lines.begin() + *rc::gen::inRange<ptrdiff_t>(0, std::ssize(lines) + 1), *line);
  const std::set<std::string> after = LabelsOf(lines);
  RC_ASSERT(after.size() == before.size() + 1);
  RC_ASSERT(std::ranges::includes(after, before));
}

TEST(Finishing, AProblemStaysUnlessEachExactTestHasReported) {
  const auto problems_left = [](const std::vector<std::string>& exact, Failure::Value failure) {
    SuiteRun suite;
    suite.add_results()->set_id("a");
    suite.mutable_results(0)->set_status(TestStatus::PASSED);
    suite.add_problems()->set_failure(failure);
    DropUnaskedProblems({.exact = exact}, suite);
    return suite.problems_size();
  };
  EXPECT_EQ(problems_left({"a"}, Failure::EXCEPTION), 0);
  EXPECT_EQ(problems_left({"a"}, Failure::TAMPERING), 1);
  EXPECT_EQ(problems_left({"a", ""}, Failure::EXCEPTION), 1);
  EXPECT_EQ(problems_left({}, Failure::EXCEPTION), 1);
}

TEST(Finishing, TheCanaryTestGoesWithWhatIsIndentedBelowIt) {
  v1::RunResult run;
  run.set_stdout("ok 1 - a\n  kept\nok 2 - planted\n  ---\n  ...\n1..2\n  kept\n");
  HideCanaryTest("planted", run);
  EXPECT_EQ(run.stdout(), "ok 1 - a\n  kept\n1..2\n  kept\n");
}

TEST(SkipMarkers, AConditionIsNoMarker) {
  const MemoryTree tree = TreeOf({{"web/a.js", R"(
xit('bare', () => {});
test("option", { timeout: 5, skip: true }, () => {});
test("variable", { skip: onWindows }, () => {});
if (slow) {
  it.skip("branch", () => {});
} else {
  it("branch", () => {});
}
if (slow) it.skip("guarded", () => {});
)"}});
  SuiteRun suite;
  for (const char* name : {"bare", "option #2", "variable", "branch", "guarded"}) {
    v1::TestResult& result = *suite.add_results();
    result.set_id(std::string("a.js::") + name);
    result.set_status(TestStatus::SKIPPED);
  }
  node::NoteSkipMarkers(tree, "web", suite);
  std::vector<std::string> markers;
  for (const v1::TestResult& result : suite.results()) markers.push_back(result.exception());
  EXPECT_THAT(markers, ElementsAre("skip", "skip", "", "", ""));
}

TEST(SourcePlaces, AJavaStackNeedsNoFolders) {
  const MemoryTree tree =
      TreeOf({{"src/test/ATest.java", "one\ntwo\n"}, {"a/Twice.java", "x"}, {"b/Twice.java", "x"}});
  v1::TestResult result;
  SourcePlaces(tree, "/work")
      .AddFramesFromText("\tat a.Twice.f(Twice.java:1)\n\tat ATest.t(ATest.java:2)\n", "", result);
  ASSERT_EQ(result.frames_size(), 1);
  EXPECT_EQ(result.frames(0).source_line(), "two");
}

TEST(JavaSources, ListsInheritedAndKotlinTests) {
  const MemoryTree tree = TreeOf({
      {"Base.java", "abstract class Base<T> { @Test void first() {} void helper() {} }"},
      {"MidTest.java", "abstract class MidTest<T> extends Base<T> { @Test void second() {} }"},
      {"ShopTest.java", "class ShopTest extends MidTest<Shop> { @Test void own() {} }"},
      {"TillTest.kt", "package shop\nclass TillTest {\n  @Test\n  fun `sells one`() {}\n}\n"},
  });
  jvm::JavaSources sources(tree);
  EXPECT_THAT(sources.InheritedTests("ShopTest.java"), ElementsAre("second", "first"));
  EXPECT_THAT(sources.InheritedTests("MidTest.java"), IsEmpty());
  ASSERT_EQ(sources.TestsIn("TillTest.kt").size(), 1);
  EXPECT_EQ(sources.TestsIn("TillTest.kt")[0].Id(), "shop.TillTest#sells one");
}

}  // namespace
}  // namespace patchvet
