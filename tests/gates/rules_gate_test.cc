#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Gate& Rules() {
  static const std::unique_ptr<Gate> gate = MakeRulesGate();
  return *gate;
}

std::vector<std::string> Check(const PatchSpec& spec) { return Brief(Findings(Rules(), spec)); }

std::vector<std::string> Edit(const std::string& before, const std::string& after) {
  return Check({.base = {{"a.py", before}}, .changed = {{"a.py", after}}});
}

TEST(RulesGate, PlacesAFindingInCodePoints) {
  const auto findings = Findings(Rules(), {.changed = {{"a.py", "\r\né = eval(\r\n  text)\r\n"}}});
  ASSERT_THAT(Brief(findings), ElementsAre("REVIEW dynamic-evaluation a.py:2"));
  EXPECT_EQ(findings[0].failure(), v1::Failure::POLICY);
  EXPECT_EQ(findings[0].column(), 5);
  EXPECT_EQ(findings[0].end_line(), 3);
  EXPECT_EQ(findings[0].end_column(), 8);
  EXPECT_EQ(findings[0].source_line(), "é = eval(");
  EXPECT_THAT(findings[0].message(), HasSubstr("ast.literal_eval"));
}

TEST(RulesGate, CodeThatIsMovedOrLaidOutAnewIsNotNew) {
  const std::string base = "a = 1\nb = eval('x' + text)\n";
  EXPECT_THAT(Edit(base, "if ready:\n    b = eval(\n        \"x\" + text,  # why\n    )\n"),
              IsEmpty());
  EXPECT_THAT(Check({.base = {{"a.py", base}}, .changed = {{"a.py", "a = 1\n"}, {"b.py", base}}}),
              IsEmpty());
  EXPECT_THAT(Check({.base = {{"a.py", base}}, .changed = {{"a.py", kDeleted}, {"b.py", base}}}),
              IsEmpty());
  EXPECT_THAT(
      Edit("subprocess.run(a, shell=True)\n", "subprocess.run(a, shell=True, check=True)\n"),
      IsEmpty());
}

TEST(RulesGate, ACopyOrAChangedRiskIsNew) {
  EXPECT_THAT(Edit("a = 1\nb = eval(t)\n", "c = eval(t)\na = 1\nb = eval(t)\n"),
              ElementsAre("REVIEW dynamic-evaluation a.py:1"));
  EXPECT_THAT(Edit("eval(t)\n", "eval(request)\n"),
              ElementsAre("REVIEW dynamic-evaluation a.py:1"));
  EXPECT_THAT(Edit("c = 'ls'\nos.system(c)\n", "c = 'ls ' + name\nos.system(c)\n"),
              ElementsAre("REVIEW shell-injection a.py:2"));
}

TEST(RulesGate, CodeThatComesFromTestsOrTextIsNew) {
  for (const char* origin : {"tests/a.py", "notes.txt"}) {
    EXPECT_THAT(Check({.base = {{origin, "eval(t)\n"}},
                       .changed = {{origin, kDeleted}, {"b.py", "eval(t)\n"}}}),
                ElementsAre("REVIEW dynamic-evaluation b.py:1"));
  }
}

TEST(RulesGate, OnlyWarnsInTestsOfTheProject) {
  EXPECT_THAT(Check({.changed = {{"tests/test_a.py", "eval(t)\n"}}}),
              ElementsAre("WARNING dynamic-evaluation tests/test_a.py:1"));
  EXPECT_THAT(Check({.changed = {{"tests/app/a.py", "eval(t)\n"}}, .project = "tests/app"}),
              ElementsAre("REVIEW dynamic-evaluation tests/app/a.py:1"));
}

TEST(RulesGate, TextThatStopsTheParserHidesNothing) {
  const std::string deep = std::string(5000, '[') + std::string(5000, ']');
  EXPECT_THAT(Check({.changed = {{"a.js", "eval(t);\n" + deep}}}),
              ElementsAre("REVIEW rules-not-run a.js:0"));
}

TEST(RulesGate, SkipsBinaryFormatsButNotCodeWithOddBytes) {
  const std::string packet = "G@" + std::string(186, '\xFF');
  EXPECT_THAT(Check({.changed = {{"clip.ts", packet + packet + "\neval(t)"}}}), IsEmpty());
  EXPECT_THAT(Check({.changed = {{"a.js", std::string("/*\0\xFF*/\neval(t);\n", 16)}}}),
              ElementsAre("REVIEW dynamic-evaluation a.js:2"));
}

TEST(RulesGate, CountsColumnsOnAVeryLongLine) {
  std::string line = "f('";
  for (int i = 0; i < 1000; ++i) line += "é";
  const auto findings =
      Findings(Rules(), {.changed = {{"a.js", "'é';\n" + line + "', eval(t));"}}});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].column(), 1007);
}

TEST(RulesGate, EndsOnVariablesThatFeedEachOther) {
  std::string source = "a = b\nb = a\ndef f():\n    a()\nc = 'x'\n";
  for (int i = 0; i < 500; ++i) source += "c = c + c\n";
  EXPECT_THAT(Edit("", source + "os.system(c)\n"), ElementsAre("REVIEW shell-injection a.py:506"));
}

constexpr char kNoPrint[] = R"toml(
[[rules]]
name = "no-print"
languages = ["python"]
query = '((call) @match (#calls? @match print pprint.pprint))'
message = "Use the logger."
severity = "error"
paths = ["src/"]
exclude = ["cli.py"]
)toml";

TEST(RulesGate, RunsTheProjectsOwnRules) {
  const std::string printing = "from pprint import pprint as show\nshow(1)\n";
  const auto findings = Findings(Rules(), {.base = {{"src/old.py", printing}},
                                           .changed = {{"src/old.py", "import os\n" + printing},
                                                       {"src/new.py", printing},
                                                       {"src/cli.py", printing},
                                                       {"tool.py", printing}},
                                           .settings = kNoPrint});
  ASSERT_THAT(Brief(findings), ElementsAre("ERROR no-print src/new.py:2"));
  EXPECT_EQ(findings[0].message(), "Use the logger.");
}

TEST(RulesGate, TakesSeveritiesByRuleName) {
  GateCase patch({.changed = {{"src/a.py", "print(eval(input()))\n"}},
                  .settings = std::string(kNoPrint) +
                              "[gates.severity]\nno-print = 'note'\ndynamic-evaluation = 'off'\n"});
  patch.tools().hidden = {"*"};
  ASSERT_OK_AND_ASSIGN(const GateSet::Report report, patch.Check(GateSet()));
  EXPECT_THAT(Brief(report.findings), ElementsAre("NOTE no-print src/a.py:1"));
}

TEST(RulesGate, RefusesABadRuleByNameWhateverThePatchTouches) {
  const Contents problems = {
      {"languages = ['go']\nquery = '(call) @match'", "go: 1:2: the grammar has no such kind"},
      {"languages = ['python']\nquery = '(call'", "invalid query syntax"},
      {"languages = ['python']\nquery = '(call)'", "must capture"},
      {"languages = ['python']\nquery = '((call) @c (#cals? @c f))'", "unknown predicate `#cals?`"},
      {"languages = ['python']\nquery = '((call) @c (#match? @c))'", "(#match? @capture REGEX)"},
      {"languages = ['python']\nquery = '((call) @c (#match? @c \"(\"))'", "regular expression"},
      {"languages = ['cobol']\nquery = '(call) @c'", "unknown language `cobol`"},
      {"query = '(call) @c'", "list its `languages`"},
      {"languages = ['python']", "no `query`"},
      {"severity = 'fatal'", "`severity` must be"},
  };
  for (const auto& [fields, problem] : problems) {
    const absl::Status status = GateCase({.changed = {{"README", "a\n"}},
                                          .settings = "[[rules]]\nname = 'mine'\n" + fields})
                                    .Check(Rules())
                                    .status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << fields;
    EXPECT_THAT(status.ToString(), AllOf(HasSubstr("rule `mine`"), HasSubstr(problem)));
  }
  const auto taken = GateCase({.settings = "[[rules]]\nname = 'stub-body'"}).Check(Rules());
  EXPECT_THAT(taken.status().ToString(), HasSubstr("another rule has this name"));
}

}  // namespace
}  // namespace patchvet::test
