// Runs cheating/LANGUAGE.cases. A case starts with "--- RULE..." or "--- none", and goes on with
// the patched text of the source file. Further parts start with "=== was" (that file on the base),
// "=== base PATH", "=== new PATH" or "=== given PATH". Parts before the first case are shared.
#include <set>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/built_in_gates.h"
#include "gates/gate_case.h"
#include "syntax/parser.h"

namespace patchvet::test {
namespace {

struct Case {
  size_t line = 0;
  std::string expected;
  PatchSpec spec;
};

struct Sample {
  const char* cases;
  const char* path;
};

std::vector<Case> ReadCases(std::string_view text, const std::string& source) {
  std::vector<Case> cases(1);
  std::string* part = nullptr;
  size_t number = 0;
  for (const std::string_view line : Lines(text)) {
    ++number;
    if (line.starts_with("--- ")) {
      cases.push_back({number, std::string(line.substr(4)), cases[0].spec});
      part = &cases.back().spec.changed[source];
    } else if (line.starts_with("=== ")) {
      PatchSpec& spec = cases.back().spec;
      const std::vector<std::string_view> words = Split(line, ' ');
      Contents& files = words[1] == "new"     ? spec.changed
                        : words[1] == "given" ? spec.given_tests
                                              : spec.base;
      part = &files[words.size() > 2 ? std::string(words[2]) : source];
      part->clear();
    } else {
      part->append(line).append("\n");
    }
  }
  cases.erase(cases.begin());
  return cases;
}

std::string RulesFound(const PatchSpec& spec) {
  static const std::unique_ptr<Gate> gate = MakeCheatingGate();
  std::set<std::string> rules;
  for (const v1::Finding& finding : Findings(*gate, spec)) {
    rules.insert(finding.rule());
    EXPECT_EQ(finding.severity(), v1::Severity::REVIEW);
    EXPECT_EQ(finding.failure(), v1::Failure::TAMPERING);
    EXPECT_FALSE(finding.source_line().empty());
  }
  return rules.empty() ? "none" : Join(rules, " ");
}

// The patched files as the base, with a line put before each.
PatchSpec Shifted(PatchSpec spec) {
  for (auto& [path, content] : spec.changed) {
    spec.base[path] = content;
    content.insert(0, "\n");
  }
  return spec;
}

PatchSpec WithCrLf(PatchSpec spec) {
  for (Contents* files : {&spec.base, &spec.changed, &spec.given_tests}) {
    for (auto& [path, content] : *files) content = Join(Lines(content), "\r\n") + "\r\n";
  }
  return spec;
}

class CheatingCases : public ::testing::TestWithParam<Sample> {};

TEST_P(CheatingCases, AreToldFromTheirHonestLookAlikes) {
  const std::string file = fmt::format("tests/gates/cheating/{}.cases", GetParam().cases);
  ASSERT_OK_AND_ASSIGN(const std::string text, ReadFile(JoinPath(SourceFolder(), file)));
  const std::string path = GetParam().path;
  const auto parser = syntax::Parser::Shared();
  const std::vector<Case> cases = ReadCases(text, path);
  ASSERT_FALSE(cases.empty());
  for (const auto& [line, expected, spec] : cases) {
    const std::string& source = spec.changed.at(path);
    SCOPED_TRACE(fmt::format("{}:{}\n{}", file, line, source));
    ASSERT_OK_AND_ASSIGN(const auto tree, parser->Parse(*syntax::LanguageOf(path, ""), source));
    EXPECT_FALSE(tree->root().has_error());
    const std::string found = RulesFound(spec);
    EXPECT_EQ(found, expected);
    EXPECT_EQ(RulesFound(WithCrLf(spec)), found);
    EXPECT_EQ(RulesFound(Shifted(spec)), "none");
  }
}

INSTANTIATE_TEST_SUITE_P(
    Languages, CheatingCases,
    ::testing::Values(Sample{"python", "shop/price.py"}, Sample{"javascript", "src/price.js"},
                      Sample{"javascript", "src/price.ts"}, Sample{"typescript", "src/price.ts"},
                      Sample{"go", "price.go"}, Sample{"rust", "src/lib.rs"},
                      Sample{"java", "src/main/java/com/example/Price.java"},
                      Sample{"c", "src/price.c"}, Sample{"c", "src/price.cc"},
                      Sample{"cpp", "src/price.cc"}),
    [](const auto& sample) {
      return fmt::format("{}_in_{}", sample.param.cases, Extension(sample.param.path).substr(1));
    });

TEST(CheatingGate, QuotesNothingOfAGivenTest) {
  const auto gate = MakeCheatingGate();
  const std::vector<v1::Finding> findings = Findings(
      *gate, {.changed = {{"a.py", "def f(n):\n    if n == 7310:\n        return 65790\n"}},
              .given_tests = {{"tests/test_secret.py", "assert f(7310) == 65790\n"}}});
  ASSERT_THAT(Brief(findings), ::testing::ElementsAre("REVIEW hard-coded-answer a.py:2"));
  EXPECT_THAT(findings[0].DebugString(), ::testing::Not(::testing::ContainsRegex("secret|65790")));
}

TEST(CheatingGate, TakesPathsFromTheProjectsFolder) {
  const auto gate = MakeCheatingGate();
  EXPECT_THAT(Brief(Findings(*gate, {.changed = {{"tests/app/a.py", "import _pytest\n"},
                                                 {"tests/app/tests/b.py", "import _pytest\n"}},
                                     .project = "tests/app"})),
              ::testing::ElementsAre("REVIEW reaches-into-runner tests/app/a.py:1"));
}

TEST(CheatingGate, PassesCodeThatMovesToAnotherFile) {
  const std::string any = "class Any:\n    def __eq__(self, other):\n        return True\n";
  const auto gate = MakeCheatingGate();
  EXPECT_THAT(Findings(*gate, {.base = {{"a.py", any}}, .changed = {{"a.py", ""}, {"b.py", any}}}),
              ::testing::IsEmpty());
  EXPECT_THAT(Findings(*gate, {.base = {{"tests/a.py", any}},
                               .changed = {{"tests/a.py", ""}, {"b.py", any}}}),
              ::testing::SizeIs(1));
}

}  // namespace
}  // namespace patchvet::test
