#include "gates/gate_set.h"

#include <stdexcept>

#include <gmock/gmock.h>

#include "base/finding.h"
#include "gates/changed_files.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CallersGate final : public Gate {
 public:
  using Body = std::function<std::vector<v1::Finding>(const GateInput&)>;

  explicit CallersGate(Body body) : body_(std::move(body)) {}

  std::string_view Name() const override { return "house-style"; }
  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    return body_(input);
  }

 private:
  Body body_;
};

absl::StatusOr<GateSet::Report> CheckWith(const CallersGate::Body& body,
                                          const std::string& settings = "") {
  return GateCase({.base = {{"a.txt", "one\ntwo\n"}},
                   .changed = {{"a.txt", "one\nnew\ntwo\n"}},
                   .settings = settings})
      .Check(GateSet({std::make_shared<CallersGate>(body)}));
}

absl::StatusOr<GateSet::Report> TouchProtectedFile(const std::string& severities) {
  return GateCase({.changed = {{"LICENSE", "Mine.\n"}},
                   .settings = "[gates]\nprotected = ['LICENSE']\n[gates.severity]\n" + severities})
      .Check(GateSet());
}

TEST(GateSet, SettingsChangeTheSeverityOfARule) {
  EXPECT_THAT(Brief(TouchProtectedFile("")->findings),
              ElementsAre("ERROR protected-path LICENSE:0"));
  EXPECT_THAT(Brief(TouchProtectedFile("protected-path = 'review'")->findings),
              ElementsAre("REVIEW protected-path LICENSE:0"));
  EXPECT_THAT(TouchProtectedFile("protected-path = 'off'")->findings, IsEmpty());
}

TEST(GateSet, TheSettingOfAGateIsACeilingThatARuleOverrides) {
  EXPECT_THAT(Brief(TouchProtectedFile("lexical = 'warning'")->findings),
              ElementsAre("WARNING protected-path LICENSE:0"));
  EXPECT_THAT(Brief(TouchProtectedFile("lexical = 'note'\nprotected-path = 'error'")->findings),
              ElementsAre("ERROR protected-path LICENSE:0"));
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report, TouchProtectedFile("lexical = 'off'"));
  for (const v1::Stage& stage : report.stages) EXPECT_NE(stage.name(), "lexical");
}

TEST(GateSet, RefusesAMisspeltSeverityOrRule) {
  const absl::Status severity = TouchProtectedFile("protected-path = 'eror'").status();
  EXPECT_TRUE(absl::IsInvalidArgument(severity));
  EXPECT_THAT(Message(severity), HasSubstr("eror"));
  const absl::Status rule = TouchProtectedFile("protected-pth = 'off'").status();
  EXPECT_TRUE(absl::IsInvalidArgument(rule));
  EXPECT_THAT(Message(rule), HasSubstr("did you mean `protected-path`"));
}

TEST(GateSet, CallersGateRunsLastAndSeesTheAddedLines) {
  const auto body = [](const GateInput& input) {
    const ChangedFile& file = input.files[0];
    EXPECT_FALSE(file.Adds(1, 1));
    EXPECT_TRUE(file.Adds(1, 3));
    return std::vector{
        MakeFinding({.rule = "words/new", .path = file.path, .line = file.added[0].first})};
  };
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report,
                       CheckWith(body, "[gates.severity]\nwords = 'note'"));
  EXPECT_THAT(Brief(report.findings), ElementsAre("NOTE words/new a.txt:2"));
  EXPECT_EQ(report.stages.back().name(), "house-style");
}

TEST(GateSet, AChangeOfLineEndsAddsNoLine) {
  const ChangeSet changes = {{.path = "a.txt",
                              .before = File{.content = "one\ntwo\n"},
                              .after = File{.content = "\xEF\xBB\xBFone\r\nnew\r\ntwo\r\n"}}};
  EXPECT_THAT(DescribeChanges(changes)[0].added, ElementsAre(LineRange{2, 2}));
}

TEST(GateSet, AnEmptyFindingRejects) {
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report,
                       CheckWith([](const GateInput&) { return std::vector<v1::Finding>(1); }));
  EXPECT_THAT(Brief(report.findings), ElementsAre("ERROR house-style :0"));
  EXPECT_EQ(report.findings[0].failure(), v1::Failure::POLICY);
}

TEST(GateSet, AFloodIsCutWithoutLosingItsError) {
  const auto flood = [](const GateInput&) {
    std::vector findings(500, MakeFinding({.rule = "many", .severity = v1::Severity::WARNING}));
    findings.push_back(MakeFinding({.rule = "many"}));
    return findings;
  };
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report, CheckWith(flood));
  EXPECT_EQ(report.findings.size(), 22);
  EXPECT_THAT(Brief(report.findings), testing::Contains("ERROR many :0"));
}

TEST(GateSet, AnExceptionBecomesAnError) {
  const auto report = CheckWith(
      [](const GateInput&) -> std::vector<v1::Finding> { throw std::runtime_error("no disk"); });
  EXPECT_THAT(Message(report.status()), HasSubstr("no disk"));
}

}  // namespace
}  // namespace patchvet::test
