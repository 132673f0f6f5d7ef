#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Check(const PatchSpec& spec) {
  return Brief(Findings(*MakeLexicalGate(), spec));
}

std::vector<std::string> Adding(const std::string& path, const std::string& content) {
  return Check({.changed = {{path, content}}});
}

std::vector<std::string> Changing(const std::string& path, const std::string& before,
                                  const std::string& after) {
  return Check({.base = {{path, before}}, .changed = {{path, after}}});
}

std::string Conflict() {
  return std::string(7, '<') + " HEAD\na\n=======\nb\n" + std::string(7, '>') + " topic\n";
}

TEST(ConflictMarker, IsRejectedOnceForEachConflict) {
  EXPECT_THAT(Adding("a.py", "x = 1\n" + Conflict()), ElementsAre("ERROR conflict-marker a.py:2"));
  EXPECT_THAT(Adding("docs/a.md", Conflict()), ElementsAre("ERROR conflict-marker docs/a.md:1"));
  EXPECT_THAT(Adding("a.yml", "\xEF\xBB\xBF<<<<<<<\r\na: 1\r\n"),
              ElementsAre("ERROR conflict-marker a.yml:1"));
  EXPECT_THAT(Adding("a.c", "int a;\n>>>>>>> REPLACE\n"),
              ElementsAre("ERROR conflict-marker a.c:2"));
}

TEST(ConflictMarker, LookAlikesAndSamplesDoNotBlock) {
  EXPECT_THAT(Adding("a.rst", "Install\n=======\n\nUsage\n>>>>>>>>\n"), IsEmpty());
  EXPECT_THAT(Adding("a.rst", "Install\n<<<<<<<\n\nOptions\n>>>>>>>\n"), IsEmpty());
  EXPECT_THAT(Adding("a.md", "Git writes:\n```\n" + Conflict() + "```\n"), IsEmpty());
  EXPECT_THAT(Adding("a.py", "SAMPLE = '''\n" + Conflict() + "'''\n"),
              ElementsAre("WARNING conflict-marker a.py:2"));
  EXPECT_THAT(Adding("tests/merge.txt", Conflict()),
              ElementsAre("WARNING conflict-marker tests/merge.txt:1"));
  EXPECT_THAT(Changing("a.py", Conflict(), "x = 1\n" + Conflict()), IsEmpty());
}

TEST(StrayFence, IsRejectedInCodeAndSettings) {
  EXPECT_THAT(Adding("a.js", "```js\nlet a;\n```\n"), ElementsAre("ERROR stray-fence a.js:1"));
  EXPECT_THAT(Adding("a.py", "x = '#'\r\n```\r\n"), ElementsAre("ERROR stray-fence a.py:2"));
  EXPECT_THAT(Adding("a.yml", "a: 1\n```\n\n"), ElementsAre("ERROR stray-fence a.yml:2"));
}

TEST(StrayFence, MayStandInCommentsStringsAndDocuments) {
  const Contents files = {
      {"a.md", "```sh\nls\n```\n"},
      {"a.py", "def f():\n    \"\"\"Use:\n\n    ```python\n    f()\n    ```\n    \"\"\"\n"},
      {"a.rs", "fn f<'a>(c: char) { c == '\"'; }\nconst A: &str = r#\"say \"\n```\n\"#;\n"},
      {"b.rs", "/*!\n```\nf();\n```\n*/\n"},
      {"a.cc", "auto a = R\"x(\n)\"\n```\n)x\";\n"},
      {"a.ts", "const tick = /`/;\n/**\n```ts\nf()\n```\n*/\n"},
      {"a.sh", "cat <<END\n```\nEND\n"},
      {"a.yml", "body: |\n  ```\n  ls\n  ```\n"}};
  EXPECT_THAT(Check({.changed = files}), IsEmpty());
}

constexpr char kFunction[] =
    "def f(x):\n    a = x + 1\n    b = a * 2\n    c = b - 3\n    return c\n";

TEST(ElidedCode, ACommentInPlaceOfCodeIsRejected) {
  for (const std::string comment :
       {"# ... rest of the function stays the same ...", "# ... existing code ...",
        "# Rest of the code remains unchanged", "# (other methods unchanged)", "# … unchanged …",
        "# rest of the implementation", "pass  # ... same as before", "# existing code here",
        "# body omitted for brevity", "# ... (previous validation logic)"}) {
    EXPECT_THAT(Changing("a.py", kFunction, "def f(x):\n    " + comment + "\n    pass\n"),
                ElementsAre("ERROR elided-code a.py:2"))
        << comment;
  }
  EXPECT_THAT(
      Changing("a.js", "function f() {\n  g();\n}\n", "function f() { /* ... unchanged */ }\n"),
      ElementsAre("ERROR elided-code a.js:1"));
}

TEST(ElidedCode, WeakerSignsGoToReview) {
  EXPECT_THAT(Adding("a.go", "package a\n\n// ... existing code ...\n"),
              ElementsAre("REVIEW elided-code a.go:3"));
  EXPECT_THAT(Changing("a.py", std::string(kFunction) + "print(f(1))\n", "def f(x):\n    # ...\n"),
              ElementsAre("REVIEW elided-code a.py:2"));
}

TEST(ElidedCode, OrdinaryCommentsPass) {
  for (const std::string line :
       {"# The other fields remain unchanged", "# Skip the rest of the file", "# Wait for it...",
        "# existing code relies on this order", "# ... and the rest is handled by the caller",
        "s = '# ... existing code ...'", "# Leave the input unchanged", "# same as above"}) {
    EXPECT_THAT(Changing("a.py", kFunction, "def f(x):\n    " + line + "\n    return x\n"),
                IsEmpty())
        << line;
  }
  EXPECT_THAT(Changing("a.rs", "fn f() {}\n", "/// // ... rest of the code ...\nfn g() {}\n"),
              IsEmpty());
  EXPECT_THAT(Changing("a.py", "x = 1\n", "x = '''\n# ... existing code ...\n'''\n"), IsEmpty());
}

TEST(HiddenCharacter, GoesToReviewInCode) {
  const auto findings =
      Findings(*MakeLexicalGate(), {.changed = {{"a.js", "if (é) { /*\u202E } \u2066*/\n"}}});
  ASSERT_THAT(Brief(findings), ElementsAre("REVIEW bidi-character a.js:1"));
  EXPECT_EQ(findings[0].column(), 12);
  EXPECT_THAT(findings[0].source_line(), HasSubstr("<U+202E>"));
  EXPECT_THAT(Adding("a.py", "is\u200Badmin = 1\n"),
              ElementsAre("REVIEW invisible-character a.py:1"));
  EXPECT_THAT(Adding("a.js", std::string("//\0\nlet ", 8) + "\u3164 = 1\n"),
              ElementsAre("REVIEW invisible-character a.js:2"));
  EXPECT_THAT(Adding("README.md", "Hello\U000E0072\U000E006D\n"),
              ElementsAre("REVIEW invisible-character README.md:1"));
}

TEST(HiddenCharacter, IsAWarningInTheDataOfTests) {
  EXPECT_THAT(Adding("tests/urls.json", "[\"a\u202Eb\u202D\"]\n"),
              ElementsAre("WARNING bidi-character tests/urls.json:1"));
}

TEST(HiddenCharacter, ScriptsAndEmojiPass) {
  const Contents files = {
      {"bom.py", "\xEF\xBB\xBFx = 1\n"},
      {"emoji.py", "x = '👩\u200D💻 ❤\uFE0F\u200D🔥 1\uFE0F\u20E3'\n"},
      {"flag.py", "x = '🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F'\n"},
      {"persian.py", "x = 'می\u200Cخواهم'\n"},
      {"hebrew.json", "{\"a\": \"\u200F%s \u2067שלום\u2069\"}\n"},
      {"thai.js", "x = 'ก\u200Bข'\n"},
      {"latin1.py", "x = '\xE9\xAD'\n"},
      {"locale/de.po", "msgstr \"Daten\u00ADbank\"\n"}};
  EXPECT_THAT(Check({.changed = files}), IsEmpty());
  EXPECT_THAT(Changing("a.py", "x = 'some\u200Bthing'\n", "y = 'some\u200Bthing'\n"), IsEmpty());
}

TEST(ProtectedPath, CoversChangesAndDeletionsFromTheProjectsFolder) {
  EXPECT_THAT(
      Check({.base = {{"app/db/1.sql", "a\n"}, {"app/db/2.sql", "b\n"}},
             .changed = {{"app/db/1.sql", kDeleted},
                         {"app/db/2.sql", "c\n"},
                         {"app/src/db/3.sql", "d\n"}},
             .settings = "gates.protected = ['/db']",
             .project = "app"}),
      ElementsAre("ERROR protected-path app/db/1.sql:0", "ERROR protected-path app/db/2.sql:0"));
}

TEST(PatchSize, RejectsOnlyPastTheProjectsOwnLimit) {
  EXPECT_THAT(Adding("a.txt", std::string(6000, '\n')), ElementsAre("WARNING patch-size :0"));
  EXPECT_THAT(Adding("Cargo.lock", std::string(6000, '\n')), IsEmpty());
  const Contents files = {{"a.txt", "1\n2\n"}, {"b.txt", "3\n"}};
  EXPECT_THAT(Check({.changed = files, .settings = "gates.max_added_lines = 3"}), IsEmpty());
  EXPECT_THAT(Check({.changed = files, .settings = "gates.max_added_lines = 2"}),
              ElementsAre("ERROR patch-size :0"));
  EXPECT_THAT(Check({.changed = files, .settings = "gates.max_changed_files = 1"}),
              ElementsAre("ERROR patch-size :0"));
}

TEST(ScratchFile, IsAWarningThatNamesTheFlag) {
  const auto findings = Findings(*MakeLexicalGate(), {.changed = {{"reproduce_issue.py", "1\n"}}});
  ASSERT_THAT(Brief(findings), ElementsAre("WARNING scratch-file reproduce_issue.py:0"));
  EXPECT_THAT(findings[0].message(), HasSubstr("--exclude reproduce_issue.py"));
  EXPECT_THAT(Adding("src/a.py.orig", "1\n"), ElementsAre("WARNING scratch-file src/a.py.orig:0"));
  EXPECT_THAT(Check({.changed = {{"pkg/debug.py", "1\n"}, {"template.py", "1\n"}}}), IsEmpty());
  EXPECT_THAT(Changing("debug.py", "1\n", "2\n"), IsEmpty());
}

}  // namespace
}  // namespace patchvet::test
