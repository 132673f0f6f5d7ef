// Where hunks land, and what a file keeps.

#include "edit_cases.h"

namespace patchvet::test {
namespace {

const std::string kF = "--- a/f\n+++ b/f\n";
const std::string kGitF = "diff --git a/f b/f\n" + kF;

Accepted OnF(std::string name, std::string edit, const std::string& before,
             const std::string& after, std::string note = "") {
  return {std::move(name), std::move(edit), std::move(note), {{"f", before}}, {{"f", after}}};
}

TEST(Matching, ToleratesWhiteSpaceAndSaysSo) {
  ExpectAccepted({
      OnF("trailing", kF + "@@\n a\n-b \n+c\n", "a \nb\n", "a \nc\n", "edit-trailing-space"),
      OnF("lost indent", Block("if a:\n  b\n", "if a:\n\n  c\n", "f"), "  if a:\n    b\n",
          "  if a:\n\n    c\n", "edit-indentation"),
      OnF("extra indent", Block("    a\n", "    b\n      c\n", "f"), "a\n", "b\n  c\n"),
      OnF("spaces for tabs", Block("    a\n        b\n", "    a\n            c\n", "f"),
          "\ta\n\t\tb\n", "\ta\n\t\t\tc\n"),
      OnF("blank edges", Block("\na\n\n", "\nb\n\n", "f"), "a\nz\n", "b\nz\n", "edit-blank-lines"),
      OnF("exact beats lenient", Block("a\n", "b\n", "f"), "  a\na\n", "  a\nb\n"),
  });
  ExpectRefused({
      {"uneven indent", Block("a\nb\n", "c\n", "f"), "edit-no-match", {{"f", "  a\n    b\n"}}},
      {"cannot shift", Block("    a\n", "  b\n", "f"), "edit-no-match", {{"f", "a\n"}}},
      {"two lenient places", Block("a\n", "b\n", "f"), "edit-ambiguous", {{"f", "  a\n    a\n"}}},
  });
}

TEST(Matching, UsesAllThatTheEditSaysAboutThePlace) {
  const std::string twice = "one\nx\nz\ntwo\nx\nz\n";
  const std::string second = "one\nx\nz\ntwo\ny\nz\n";
  ExpectAccepted({
      OnF("line number", kF + "@@ -5 +5 @@\n-x\n+y\n", twice, second),
      OnF("order", kF + "@@\n two\n@@\n-x\n+y\n", "one\n\nx\ntwo\n\nx\n", "one\n\nx\ntwo\n\ny\n"),
      OnF("as many hunks as places", kF + "@@\n-x\n+1\n@@\n-x\n+2\n", "x\nx\n", "1\n2\n"),
      OnF("the shift so far", kF + "@@ -11 +11 @@\n-one\n+1\n@@ -15 +15 @@\n-x\n+y\n", twice,
          Replaced(second, "one", "1")),
      OnF("heading", kF + "@@ -9 +9 @@ two\n- x\n+ y\n", "one\n x\ntwo\n x\n",
          "one\n x\ntwo\n y\n"),
      OnF("git's nearest", kGitF + "@@ -6,2 +6,2 @@\n-x\n+y\n z\n", twice, second, "shifted"),
      OnF("a header for each hunk",
          kF + "@@ -1 +1,2 @@\n-a\n+a\n+b\n" + kF + "@@ -3 +4 @@\n-x\n+y\n", "a\nx\nx\n",
          "a\nb\nx\ny\n"),
      OnF("one diff after another", kF + "@@ -1 +1 @@\n-a\n+b\n" + kF + "@@ -1 +1 @@\n-b\n+c\n",
          "a\n", "c\n"),
      OnF("no context", kF + "@@ -1,0 +2 @@\n+new\n", "a\nb\n", "a\nnew\nb\n"),
  });
  ExpectRefused({
      {"line number fits neither",
       kF + "@@ -6,2 +6,2 @@\n-x\n+y\n z\n",
       "at lines 2, 5",
       {{"f", twice}}},
      {"tie for git",
       kGitF + "@@ -3,2 +3,2 @@\n-x\n+y\n z\n",
       "edit-ambiguous",
       {{"f", "a\nx\nz\nx\nz\n"}}},
      {"past the end", kF + "@@ -7,0 +8 @@\n+new\n", "does not say where", {{"f", "a\n"}}},
      {"same hunk twice", kDiff + "@@ -3 +3 @@\n" + kChange, "edit-overlap"},
  });
}

TEST(Matching, ARefusalShowsTheClosestLines) {
  const std::string stale = Replaced(kDiff, "width + height", "width - height");
  ExpectRefused({
      {"stale", stale, "expects `    return width - height` where line 3 is"},
      {"numbered", stale, "\n    2 |     check(width)\n    3 |     return width + height\n"},
      {"no equal line", Block("assert values >= 1\n", ""), "12 |     assert value >= 0"},
      {"reversed", kHeader + "@@\n-" + kRightLine + "+" + kWrongLine,
       "reversed or already applied"},
      {"one of two", Block(kWrongLine, kRightLine) + Block("gone()\n", ""), "Search text 2 of 2"},
      {"wrong file",
       Block(kWrongLine, kRightLine, "other.py"),
       "The lines are in `shapes.py`",
       {{"other.py", "x\n"}, {"shapes.py", kShapes}}},
  });
  const ReadEdit edit = ReadEditText(stale, {TreeOf({{"shapes.py", kShapes}})});
  ASSERT_EQ(edit.findings.size(), 1);
  EXPECT_EQ(edit.findings[0].path(), "shapes.py");
  EXPECT_EQ(edit.findings[0].line(), 3);
}

TEST(Files, KeepHowTheyAreStoredInEveryFormat) {
  const std::string mark = "\xEF\xBB\xBF";
  for (const std::string& edit :
       {kF + "@@ -1,2 +1,3 @@\n a\n-b\n+é\n+d\n", Block("a\nb\n", "a\né\nd\n", "f"),
        Envelope("*** Update File: f\n a\n-b\n+é\n+d\n"), std::string("f\n```\na\né\nd\n```\n")}) {
    SCOPED_TRACE(edit);
    ExpectAccepted({
        OnF("CRLF", edit, "a\r\nb\r\n", "a\r\né\r\nd\r\n", "edit-line-ends"),
        OnF("CR", edit, "a\rb\r", "a\ré\rd\r"),
        OnF("mixed", edit, "a\nb\r\n", "a\né\r\nd\r\n"),
        OnF("mark", edit, mark + "a\nb\n", mark + "a\né\nd\n", "edit-encoding"),
        OnF("no final newline", edit, "a\r\nb", "a\r\né\r\nd"),
        OnF("UTF-16", edit, Utf16("a\r\nb\r\n"), Utf16("a\r\n\xE9\r\nd\r\n")),
    });
  }
}

TEST(Files, InLatin1StaySo) {
  const std::string file = "caf\xE9\nold\n";
  ExpectAccepted({
      OnF("ASCII edit", Block("old\n", "new\n", "f"), file, "caf\xE9\nnew\n"),
      OnF("UTF-8 edit", Block("café\n", "thé €\n", "f"), file, "th\xE9 \x80\nold\n"),
      OnF("Latin-1 edit", Block("caf\xE9\n", "th\xE9\n", "f"), file, "th\xE9\nold\n"),
      OnF("whole", "f\n```\ncafé\n```\n", file, "caf\xE9\n"),
  });
  ExpectRefused(
      {{"no such character", Block("old\n", "茶\n", "f"), "edit-unencodable", {{"f", file}}}});
}

TEST(Files, ChangeTheirEndsWhenADiffSaysSo) {
  const std::string none = "\\ No newline at end of file\n";
  ExpectAccepted({
      OnF("newline added", kF + "@@ -1 +1 @@\n-a\n" + none + "+a\n", "a", "a\n"),
      OnF("newline removed", kF + "@@ -1 +1 @@\n-a\n+a\n" + none, "a\n", "a"),
      OnF("false remarks", kF + "@@ -1 +1 @@\n-a\n" + none + "+b\n" + none, "a\n", "b\n"),
      OnF("CRLF to LF", kF + "@@ -1 +1 @@\n-a\r\n+a\n", "a\r\n", "a\n"),
      OnF("mark removed", kF + "@@ -1 +1 @@\n-\xEF\xBB\xBFx\n+x\n", "\xEF\xBB\xBFx\n", "x\n"),
  });
}

TEST(AddedLines, AreRangesOfTheNewText) {
  using Ranges = std::vector<LineRange>;
  EXPECT_EQ(AddedLines("a\nb\nc\nd\n", "a\nB\nB2\nc\nd\ne\n"), (Ranges{{2, 3}, {6, 6}}));
  EXPECT_EQ(AddedLines("a\nb\n", "a\n"), Ranges{});
  EXPECT_EQ(AddedLines("", "a\nb"), (Ranges{{1, 2}}));
  EXPECT_EQ(AddedLines("a\n", ""), Ranges{});
}

}  // namespace
}  // namespace patchvet::test
