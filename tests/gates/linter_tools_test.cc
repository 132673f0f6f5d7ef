// Each built-in linter against the real tool. scripts/install-test-tools provides four of them.
#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<v1::Finding> Lint(const Contents& base, const Contents& changed) {
  return Findings(*MakeLinterGate(), {.base = base, .changed = changed});
}

constexpr char kRuffSettings[] =
    "[tool.ruff]\nfix = true\nexclude = ['gen']\nlint.select = ['F']\n";

TEST(Ruff, ReportsOnlyTheNewFinding) {
  SKIP_WITHOUT("ruff");
  const auto findings = Lint({{"pyproject.toml", kRuffSettings}, {"a.py", "import os\n"}},
                             {{"a.py", "import sys\nimport os\n"},
                              {"gen/b.py", "import re\n"},
                              {"-n it's.py", "é = 'é'; print(nope)\n"}});
  ASSERT_THAT(Brief(findings),
              ElementsAre("ERROR ruff/F821 -n it's.py:1", "ERROR ruff/F401 a.py:1"));
  EXPECT_EQ(findings[0].column(), 16);
  EXPECT_EQ(findings[1].failure(), v1::Failure::LINT);
  EXPECT_EQ(findings[1].source_line(), "import sys");
}

TEST(Ruff, ADefaultRuleThatTheProjectDidNotChooseOnlyWarns) {
  SKIP_WITHOUT("ruff");
  const Contents patch = {{"a.py", "x = dict(a=nope)\n"}};
  EXPECT_THAT(Brief(Lint({{"ruff.toml", "line-length = 79\n"}}, patch)),
              ElementsAre("WARNING ruff/C408 a.py:1", "ERROR ruff/F821 a.py:1"));
  EXPECT_THAT(Brief(Lint({{"ruff.toml", "lint.extend-select = ['C4']\n"}}, patch)),
              ElementsAre("ERROR ruff/C408 a.py:1", "ERROR ruff/F821 a.py:1"));
}

TEST(Ruff, APatchCannotSilenceItThroughItsSettings) {
  SKIP_WITHOUT("ruff");
  const auto findings = Lint(
      {{"lib/pyproject.toml", kRuffSettings}},
      {{"lib/a.py", "import os\nprint(nope)\n"}, {"lib/ruff.toml", "lint.select = ['F821']\n"}});
  ASSERT_THAT(Brief(findings),
              ElementsAre("REVIEW ruff/F401 lib/a.py:1", "ERROR ruff/F821 lib/a.py:2"));
  EXPECT_THAT(findings[0].message(), HasSubstr("lib/ruff.toml"));
}

TEST(Ruff, StricterSettingsDoNotBlameOldCode) {
  SKIP_WITHOUT("ruff");
  EXPECT_THAT(Lint({{"ruff.toml", "lint.select = ['F821']\n"}, {"a.py", "import os\n"}},
                   {{"ruff.toml", "lint.select = ['F']\n"}, {"a.py", "import os\nx = 1\n"}}),
              IsEmpty());
}

TEST(Mypy, FindsTheCallerThatAChangedSignatureBreaks) {
  SKIP_WITHOUT("mypy");
  const auto findings = Lint({{"mypy.ini", "[mypy]\nstrict = True\npretty = True\n"},
                              {"pkg/__init__.py", ""},
                              {"pkg/a.py", "def f(x: int) -> None: ...\n"},
                              {"pkg/b.py", "from pkg.a import f\nold: int = ''\nf(1)\n"}},
                             {{"pkg/a.py", "import absent_here\ndef f(x: str) -> None: ...\n"},
                              {"tests/test_a.py", "def test_untyped(): ...\n"}});
  ASSERT_THAT(Brief(findings), ElementsAre("WARNING mypy/import-not-found pkg/a.py:1",
                                           "ERROR mypy/arg-type pkg/b.py:3"));
  EXPECT_EQ(findings[1].failure(), v1::Failure::TYPE_CHECK);
}

TEST(Mypy, KeepsToTheFilesThatItsSettingsName) {
  SKIP_WITHOUT("mypy");
  const Contents changed = {{"a.py", "x: int = ''\n"}, {"b.py", "x: int = ''\n"}};
  for (const std::string scope : {"files = ['a.py']", "exclude = ['^b']"}) {
    EXPECT_THAT(Brief(Lint({{"pyproject.toml", "[tool.mypy]\n" + scope}, {"a.py", ""}}, changed)),
                ElementsAre("ERROR mypy/assignment a.py:1"));
  }
}

TEST(Eslint, KeepsTheProjectsLevels) {
  SKIP_WITHOUT("eslint");
  const auto findings = Lint(
      {{"web/eslint.config.mjs",
        "console.log('loaded'); export default [{ignores: ['skip.js']},"
        "{rules: {'no-var': 'error', eqeqeq: 'warn'}}];\n"},
       {"web/a.js", "var old = 1;\n"}},
      {{"web/a.js", "f('😀'); var a;\nvar old = 1;\nf(a == old);\n"}, {"web/skip.js", "var a;\n"}});
  ASSERT_THAT(Brief(findings),
              ElementsAre("ERROR eslint/no-var web/a.js:1", "WARNING eslint/eqeqeq web/a.js:3"));
  EXPECT_EQ(findings[0].column(), 9);
}

TEST(Tsc, RejectsATypeErrorButNotAPackageThatIsNotInstalled) {
  SKIP_WITHOUT("tsc");
  const auto findings =
      Lint({{"tsconfig.json", R"({"compilerOptions": {"strict": true, "lib": ["es5"]}})"},
            {"a.ts", "export const old: number = '';\n"}},
           {{"a.ts", "export const s: string = 1;\nexport const old: number = '';\n"},
            {"b.ts", "import {on} from 'absent';\non((event) => event);\n"}});
  ASSERT_THAT(Brief(findings), ElementsAre("ERROR tsc/TS2322 a.ts:1", "WARNING tsc/TS2307 b.ts:1",
                                           "WARNING tsc/TS7006 b.ts:2"));
  EXPECT_EQ(findings[0].failure(), v1::Failure::TYPE_CHECK);
}

TEST(GoVet, ChecksTheChangedPackages) {
  SKIP_WITHOUT("go");
  const auto findings = Lint({{"go.mod", "module example.com/m\n\ngo 1.18\n"},
                              {"Makefile", "lint:\n\tgo vet ./...\n"},
                              {"a.go", "package m\n\nfunc Old(x int) { x = x }\n"}},
                             {{"b.go", "package m\n\nfunc New(y int) { y = y }\n"},
                              {"sub/c.go", "package sub\n\nvar C int = \"\"\n"}});
  ASSERT_THAT(Brief(findings), ElementsAre("ERROR go-vet b.go:3", "ERROR go-vet sub/c.go:3"));
  EXPECT_EQ(findings[0].failure(), v1::Failure::LINT);
  EXPECT_EQ(findings[1].failure(), v1::Failure::BUILD);
}

TEST(Clippy, ChecksAMemberOfAWorkspace) {
  SKIP_WITHOUT("cargo-clippy");
  const std::string old_code = "pub fn old() -> i32 {\n    return 1;\n}\n";
  EXPECT_THAT(
      Brief(Lint({{"Cargo.toml", "[workspace]\nmembers = ['m']\n"},
                  {"clippy.toml", ""},
                  {"m/Cargo.toml", "[package]\nname = 'm'\nversion = '0.1.0'\n"},
                  {"m/src/lib.rs", old_code}},
                 {{"m/src/lib.rs", "pub fn new() -> i32 {\n    return 2;\n}\n" + old_code}})),
      ElementsAre("ERROR clippy/needless_return m/src/lib.rs:2"));
}

TEST(ClangTidy, IsTrustedOnlyWhereTheFileCompiles) {
  SKIP_WITHOUT(FindOnHost("clang-tidy") ? "clang-tidy" : "clang-tidy-22");
  const auto findings =
      Lint({{".clang-tidy", "Checks: '-*,modernize-use-nullptr'\n"}, {"a.cc", "int* old = 0;\n"}},
           {{"a.cc", "/* é */ int* p = 0;\nint* old = 0;\n"},
            {"b.cc", "int* p = 0;\n#include \"made.h\"\n"}});
  ASSERT_THAT(Brief(findings), ElementsAre("ERROR clang-tidy/modernize-use-nullptr a.cc:1",
                                           "WARNING clang-tidy/modernize-use-nullptr b.cc:1",
                                           "WARNING clang-tidy/clang-diagnostic-error b.cc:2"));
  EXPECT_EQ(findings[0].column(), 18);
}

TEST(UsersLinter, MayPrintSarif) {
  SKIP_WITHOUT("ruff");
  EXPECT_THAT(Brief(Findings(*MakeLinterGate(), {.changed = {{"my app.py", "\nimport os\n"}},
                                                 .settings = R"([[linters]]
                                                     name = "own"
                                                     command = "ruff check --select F --output-format sarif {files}")"})),
              ElementsAre("ERROR own/F401 my app.py:2"));
}

}  // namespace
}  // namespace patchvet::test
