#include "base/secrets.h"

#include <gmock/gmock.h>

#include "base/finding.h"
#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Samples are computed, so that no scanner finds one in this file.
std::string Noise(size_t length, std::string_view alphabet = "aZ3kQ9mB7xT1pW5dH8rL2") {
  std::string text;
  for (size_t i = 0; i < length; ++i) text += alphabet[(i * i + i / 3) % alphabet.size()];
  return text;
}

std::string KeyLine(std::string_view edge) {
  return fmt::format("-----{} RSA {} KEY-----", edge, "PRIVATE");
}

std::string KeyFile() {
  return fmt::format("{}\r\n{}\r\n{}\r\n{}\r\n", KeyLine("BEGIN"), Noise(64), Noise(40),
                     KeyLine("END"));
}

std::vector<v1::Finding> Adding(const std::string& path, const std::string& content) {
  return Findings(*MakeLexicalGate(), {.changed = {{path, content}}});
}

TEST(Secret, GoesToReviewWithoutBeingShown) {
  for (const std::string& line :
       {"k = '" + KeyLine("BEGIN") + "\\n" + Noise(64) + "'", "k = 'ghp_" + Noise(36) + "'",
        "k = 'AKIA" + Noise(16, "Q7WE3RT5YU") + "'", "k = 'sk-ant-" + Noise(60) + "'",
        "k = 'sk_live_" + Noise(24) + "'", "API_KEY: str = \"" + Noise(32) + "\"",
        "token = 'glpat-" + Noise(20) + "'", "url = 'postgres://app:" + Noise(20) + "@db/app'",
        "DB_PASSWORD=" + Noise(24)}) {
    const auto findings = Adding("a.py", "import os\n\n" + line + "\n");
    ASSERT_THAT(Brief(findings), ElementsAre("REVIEW secret a.py:3")) << line;
    EXPECT_THAT(findings[0].DebugString(), Not(HasSubstr(line.substr(line.size() - 16, 10))));
    EXPECT_THAT(Secrets().Mask(line, TextKind::kSource), HasSubstr("[secret]"));
  }
}

TEST(Secret, AKeyIsFoundAcrossLines) {
  const auto findings = Adding("deploy/id_rsa", KeyFile());
  ASSERT_THAT(Brief(findings), ElementsAre("REVIEW secret deploy/id_rsa:2"));
  EXPECT_EQ(findings[0].end_line(), 4);
}

TEST(Secret, SamplesAndNamesDoNotBlock) {
  EXPECT_THAT(Brief(Adding("tests/certs/server.key", KeyFile())),
              ElementsAre("WARNING secret tests/certs/server.key:2"));
  EXPECT_THAT(Adding("test_login.py", "password = '" + Noise(20) + "'\n"), IsEmpty());
  for (const std::string& line :
       {"HEADER = '" + KeyLine("BEGIN") + "'\nparse_private_key_from_text(HEADER)",
        "k = 'ghp_" + std::string(36, 'x') + "'", "k = 'AKIA" + Noise(9, "Q7WE3") + "EXAMPLE'",
        std::string("token = 'punctuation.definition.tag.h1'"),
        std::string("password = os.environ['DATABASE_PASSWORD']"),
        std::string("url = 'postgres://postgres:mysecretpassword@db/app'")}) {
    EXPECT_THAT(Adding("a.py", line + "\n"), IsEmpty()) << line;
  }
}

TEST(Secret, OneThatTheFileAlreadyHeldIsNotBlamed) {
  const std::string token = "'ghp_" + Noise(36) + "'\n";
  EXPECT_THAT(Findings(*MakeLexicalGate(),
                       {.base = {{"a.py", "a = " + token}}, .changed = {{"a.py", "b = " + token}}}),
              IsEmpty());
}

// Quotes the third line, as a linter would.
class QuotingGate final : public Gate {
 public:
  std::string_view Name() const override { return "quoting"; }
  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    return std::vector{MakeFinding({.path = input.files[0].path,
                                    .line = 3,
                                    .message = "Unused: ghp_" + Noise(36),
                                    .source_line = Noise(40)})};
  }
};

TEST(Secret, IsKeptOutOfTheFindingsOfOtherGates) {
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report,
                       GateCase({.changed = {{"id_rsa", KeyFile()}}})
                           .Check(GateSet({std::make_shared<QuotingGate>()})));
  ASSERT_EQ(report.findings.size(), 2);
  EXPECT_EQ(report.findings[1].message(), "Unused: [secret]");
  EXPECT_EQ(report.findings[1].source_line(), "");
}

}  // namespace
}  // namespace patchvet::test
