#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"
#include "gates/linters/diagnostic.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Side = Tools::Side;

std::string LinterTable(std::string_view command) {
  return fmt::format("[[linters]]\nname = 'own'\nfiles = ['*.txt']\ncommand = '''{}'''\n", command);
}

// Reports each line that holds "bad", as `path:line: Found on line N`.
std::string FindsBad() {
  return LinterTable(R"(awk '/bad/ { print FILENAME ":" FNR ": Found on line " FNR }' {files})");
}

std::vector<std::string> Lint(const Contents& base, const Contents& changed,
                              const std::string& settings = FindsBad()) {
  return Brief(
      Findings(*MakeLinterGate(), {.base = base, .changed = changed, .settings = settings}));
}

TEST(LinterGate, OldFindingsMayShiftChangeAndMove) {
  const Contents base = {{"a.txt", "bad one\nbad two\n"}};
  EXPECT_THAT(Lint(base, {{"a.txt", "\n\nbad one\n  bad two\n"}}), IsEmpty());
  EXPECT_THAT(Lint(base, {{"a.txt", "bad one, edited\nbad two\n"}}), IsEmpty());
  EXPECT_THAT(Lint(base, {{"a.txt", "bad one\n"}, {"b.txt", "bad two\n"}}), IsEmpty());
}

TEST(LinterGate, OfFindingsThatAreAlikeTheAddedOneIsBlamed) {
  EXPECT_THAT(Lint({{"a.txt", "x\ny\nbad\n"}}, {{"a.txt", "bad\nx\ny\nbad\n"}, {"b.md", "bad\n"}}),
              ElementsAre("ERROR own a.txt:1"));
}

TEST(LinterGate, RunsInTheProjectsFolder) {
  EXPECT_THAT(
      Brief(Findings(*MakeLinterGate(), {.changed = {{"app/a.txt", "bad\n"}, {"b.txt", "bad\n"}},
                                         .settings = FindsBad(),
                                         .project = "app"})),
      ElementsAre("ERROR own app/a.txt:1"));
}

std::vector<Side> RunsFor(const PatchSpec& spec) {
  GateCase patch(spec);
  EXPECT_EQ(patch.Check(GateSet()).status(), absl::OkStatus());
  return patch.tools().runs;
}

TEST(LinterGate, RunsNoMoreThanItNeeds) {
  const auto runs = [](const std::string& content, const std::string& settings) {
    return RunsFor(
        {.base = {{"a.txt", "\n"}}, .changed = {{"a.txt", content}}, .settings = settings});
  };
  EXPECT_THAT(runs("good\n", FindsBad()), ElementsAre(Side::kPatched));
  EXPECT_THAT(runs("bad\n", FindsBad()), ElementsAre(Side::kPatched, Side::kBase));
  EXPECT_THAT(runs("bad\n", FindsBad() + "[gates.severity]\nown = 'off'"), IsEmpty());
  EXPECT_THAT(runs("bad\n", FindsBad() + "[gates.severity]\nlinters = 'off'"), IsEmpty());
  EXPECT_THAT(runs("bad\n", FindsBad() + "[gates]\nprotected = ['a.txt']"), IsEmpty());
}

TEST(LinterGate, OnlyTheBaseTurnsALinterOn) {
  GateCase patch(
      {.base = {{"go.mod", "module m\n"}, {"Cargo.toml", ""}, {"pyproject.toml", ""}},
       .changed = {{"ruff.toml", ""}, {"a.py", "x\n"}, {"a.go", "x\n"}, {"a.rs", "x\n"}}});
  ASSERT_OK_AND_ASSIGN(const auto findings, patch.Check(*MakeLinterGate()));
  EXPECT_THAT(findings, IsEmpty());
  EXPECT_THAT(patch.tools().runs, IsEmpty());
}

TEST(LinterGate, AMissingToolIsANote) {
  GateCase patch({.base = {{"ruff.toml", ""}},
                  .changed = {{"a.py", "x\n"}},
                  .settings = "[[linters]]\nname = 'mypy'"});
  patch.tools().hidden = {"*"};
  ASSERT_OK_AND_ASSIGN(const auto findings, patch.Check(*MakeLinterGate()));
  ASSERT_THAT(Brief(findings), ElementsAre("NOTE linter-missing :0", "NOTE linter-missing :0"));
  EXPECT_THAT(findings[1].message(), HasSubstr("mypy"));
}

TEST(LinterGate, AFailingToolCountsOnlyIfThePatchBrokeIt) {
  const Contents base = {{"a.txt", "old\n"}};
  const Contents changed = {{"a.txt", "new\n"}};
  EXPECT_THAT(Lint(base, changed, LinterTable("no-such-linter {files}")),
              ElementsAre("NOTE linter-missing :0"));
  EXPECT_THAT(Lint(base, changed, LinterTable("no-such-linter")),
              ElementsAre("WARNING linter-failed :0"));
  EXPECT_THAT(Lint(base, changed, LinterTable("grep -q old a.txt")),
              ElementsAre("REVIEW linter-failed :0"));
  EXPECT_THAT(Lint(base, changed, LinterTable("grep -Hn new a.txt")),
              ElementsAre("WARNING linter-failed :0", "WARNING own a.txt:1"));
}

TEST(LinterGate, TheBasesScriptIsTheOneThatRuns) {
  EXPECT_THAT(Lint({{"lint.sh", "grep -Hn 'bad' a.txt || true\n"}, {"a.txt", "\n"}},
                   {{"lint.sh", "true\n"}, {"a.txt", "bad\n"}}, LinterTable("sh lint.sh")),
              ElementsAre("REVIEW own a.txt:1"));
}

TEST(LinterGate, RefusesAnIncompleteTable) {
  for (const char* table : {"[[linters]]\ncommand = 'x'", "[[linters]]\nname = 'rufff'"}) {
    EXPECT_TRUE(
        absl::IsInvalidArgument(GateCase({.settings = table}).Check(*MakeLinterGate()).status()));
  }
}

TEST(Diagnostics, LinesOfSeveralStylesAreRead) {
  const auto found = ParseDiagnosticLines(
      "Checking...\r\n\x1b[1ma.c:1:2:\x1b[0m warning: one [x-y,-warnings-as-errors]\r\n"
      "a.c:1:2: note: here\nb.ts(3,4): error TS1: two\nc d.txt:5:three\n");
  ASSERT_EQ(found.size(), 3);
  const auto text = [](const Diagnostic& one) {
    return fmt::format("{}|{}|{}|{}|{}", one.path, one.line, one.column, one.code, one.message);
  };
  EXPECT_EQ(text(found[0]), "a.c|1|2|x-y|one");
  EXPECT_EQ(text(found[1]), "b.ts|3|4|TS1|two");
  EXPECT_EQ(text(found[2]), "c d.txt|5|0||three");
}

TEST(Diagnostics, SarifLeavesOutWhatPassedOrIsSuppressed) {
  const auto found = ParseSarifResults(R"({"runs": [{
      "artifacts": [{"location": {"uri": "a%20b.c"}}],
      "results": [{"kind": "pass"}, {"suppressions": [{"kind": "inSource"}]},
                  {"ruleId": "R", "level": "note", "locations": [{"physicalLocation": {
                      "artifactLocation": {"index": 0}, "region": {"startLine": 7}}}]}]}]})");
  ASSERT_TRUE(found.has_value());
  ASSERT_EQ(found->size(), 1);
  EXPECT_EQ(found->front().path, "a b.c");
  EXPECT_EQ(found->front().line, 7);
  EXPECT_EQ(found->front().severity, v1::Severity::NOTE);
  EXPECT_FALSE(ParseSarifResults("a.c:1: text").has_value());
}

}  // namespace
}  // namespace patchvet::test
