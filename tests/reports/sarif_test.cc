#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/finding.h"
#include "reports/ci_formats.h"

namespace patchvet {
namespace {

using Json = nlohmann::json;

Json RunOf(const v1::Verdict& verdict) {
  const Json log = Json::parse(reports::RenderSarif(verdict, ""));
  EXPECT_EQ(log.at("version"), "2.1.0");
  return log.at("runs").at(0);
}

TEST(Sarif, ACleanVerdictHasAnEmptyListOfResults) {
  const Json run = RunOf({});
  EXPECT_EQ(run.at("results"), Json::array());
  EXPECT_EQ(run.at("tool").at("driver").at("name"), "patchvet");
}

TEST(Sarif, FindingsKeepTheirRuleLevelAndPlace) {
  v1::Verdict verdict;
  *verdict.add_findings() = MakeFinding({.rule = "a",
                                         .path = "my dir/é.py",
                                         .line = 3,
                                         .column = 2,
                                         .end_column = 5,
                                         .message = "m"});
  *verdict.add_findings() = MakeFinding({.rule = "b", .severity = v1::Severity::REVIEW});
  *verdict.add_findings() = MakeFinding({.rule = "a", .severity = v1::Severity::NOTE, .path = "x"});
  verdict.mutable_analysis()->add_files("changed.py");
  const Json run = RunOf(verdict);
  const Json& results = run.at("results");
  EXPECT_EQ(results.at(0).at("level"), "error");
  EXPECT_EQ(results.at(0).at("locations").at(0).at("physicalLocation"), Json::parse(R"({
      "artifactLocation": {"uri": "my%20dir/%C3%A9.py", "uriBaseId": "%SRCROOT%"},
      "region": {"startLine": 3, "startColumn": 2, "endColumn": 5}})"));
  EXPECT_EQ(results.at(1).at("level"), "warning");
  EXPECT_EQ(results.at("/1/locations/0/physicalLocation/artifactLocation/uri"_json_pointer),
            "changed.py");
  EXPECT_EQ(results.at(2).at("ruleIndex"), 0);
  EXPECT_EQ(run.at("tool").at("driver").at("rules").size(), 2);
}

TEST(Sarif, ABlockingTestIsAResultAtItsInnermostFrame) {
  v1::Verdict verdict;
  verdict.mutable_tests()->add_blocking("t::broken");
  verdict.mutable_tests()->add_results()->set_id("t::fine");
  v1::TestResult& test = *verdict.mutable_tests()->add_results();
  test.set_id("t::broken");
  test.add_frames()->set_path("t.py");
  test.add_frames()->set_path("a.py");
  const Json results = RunOf(verdict).at("results");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results.at("/0/locations/0/physicalLocation/artifactLocation/uri"_json_pointer),
            "a.py");
}

}  // namespace
}  // namespace patchvet
