#include "edit_cases.h"

namespace patchvet::test {
namespace {

const std::string kGitHeader =
    "diff --git a/shapes.py b/shapes.py\nindex 1111111..2222222 100644\n";
const std::string kSecondChange = "-    assert value >= 0\n+    assert value > 0\n";
const Contents kShapesOnly = {{"shapes.py", kShapes}};
const Contents kBothChanged = {
    {"shapes.py", Replaced(Replaced(kShapes, kWrongLine, kRightLine), ">= 0", "> 0")}};

TEST(UnifiedDiff, AnExactOneNeedsNoLeniency) {
  const ReadEdit edit = ReadEditText(kGitHeader + kDiff, {TreeOf(kShapesOnly)});
  EXPECT_EQ(edit.changes.size(), 1);
  EXPECT_EQ(Describe(edit), "");
}

TEST(UnifiedDiff, HeadersMayBeOddOrMissing) {
  const std::string hunk = "@@ -1,5 +1,5 @@\n" + kBody;
  ExpectAccepted({
      {"no prefixes", "--- shapes.py\n+++ shapes.py\n" + hunk},
      {"dot", "--- ./shapes.py\n+++ ./shapes.py\n" + hunk},
      {"other prefixes", "--- old/shapes.py\n+++ new/shapes.py\n" + hunk},
      {"same prefix", "--- a/shapes.py\n+++ a/shapes.py\n" + hunk},
      {"backup", "--- shapes.py.orig\t2024-01-01 10:00:00\n+++ shapes.py\t2024-01-02\n" + hunk},
      {"new copy", "--- shapes.py\n+++ shapes.py.new\n" + hunk},
      {"tab became spaces", "--- a/shapes.py  2024-01-01 10:00:00\n+++ b/shapes.py\n" + hunk},
      {"subversion",
       "Index: shapes.py\n=========\n--- shapes.py\t(revision 1)\n"
       "+++ shapes.py\t(working copy)\n" +
           hunk},
      {"only git's line", "diff --git a/shapes.py b/shapes.py\n" + hunk},
      {"only the new name", "+++ b/shapes.py\n" + hunk},
      {"no hunk header", kHeader + kBody, "edit-missing-header"},
      {"path above", "shapes.py\n```diff\n" + hunk + "```\n", "edit-missing-header"},
      {"bare lines", "In `shapes.py`, multiply:\n\n```diff\n" + kBody + "```\n"},
  });
}

TEST(UnifiedDiff, NumbersMayBeWrongOrMissing) {
  ExpectAccepted({
      {"counts", kHeader + "@@ -1,9 +1,2 @@\n" + kBody, "edit-wrong-counts"},
      {"both too high", kHeader + "@@ -1,9 +1,12 @@\n" + kBody, "edit-wrong-counts"},
      {"longer than the file", kHeader + "@@ -3,20 +3,22 @@\n" + kChange, "edit-wrong-counts"},
      {"line", kHeader + "@@ -40,5 +40,5 @@\n" + kBody, "edit-shifted-lines"},
      {"dots", kHeader + "@@ ... @@\n" + kBody, "edit-missing-header"},
      {"bare", kHeader + "@@\n" + kChange},
      {"placeholders", kHeader + "@@ -X,5 +X,5 @@\n" + kBody},
      {"beyond any integer", kHeader + "@@ -99999999999999999999,5 +1,5 @@\n" + kBody},
      {"out of order", kHeader + "@@\n" + kSecondChange + "@@\n" + kChange, "", kShapesOnly,
       kBothChanged},
  });
}

TEST(UnifiedDiff, AnUndercountedHunkIsReadToItsEnd) {
  const Contents before = {{"f", "a\nb\n\n c\nd\n"}};
  const std::string start = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+B\n";
  ExpectAccepted({
      {"additions", start + "+C\n", "edit-wrong-counts", before, {{"f", "a\nB\nC\n\n c\nd\n"}}},
      {"after an empty line", start + "\n  c\n-d\n", "", before, {{"f", "a\nB\n\n c\n"}}},
      {"like a list item", start + "\n- c\n", "", before, {{"f", "a\nB\n\nd\n"}}},
      {"a real list item",
       start + "\n- Done.\n",
       "edit-reading",
       before,
       {{"f", "a\nB\n\n c\nd\n"}}},
      {"new file", "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n+b\n", "", {}, {{"f", "a\nb\n"}}},
  });
  ExpectRefused({{"stale tail", start + "\n-gone\n", "edit-no-match", before}});
}

TEST(UnifiedDiff, LinesMayHaveLostTheirPrefix) {
  ExpectAccepted({
      {"blank context", Replaced(kDiff, "\n \n \n", "\n\n\n"), "edit-lost-prefix"},
      {"all context", Replaced(kDiff, "\n ", "\n"), "edit-lost-prefix"},
      {"trimmed", kDiff.substr(0, kDiff.size() - 5)},
      {"blank added line",
       "--- /dev/null\n+++ b/f\n@@ -0,0 +1,3 @@\n+a\n\n+b\n",
       "edit-reading",
       {},
       {{"f", "a\n\nb\n"}}},
  });
  ExpectRefused({
      {"added line", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,2 @@\n+a(\nb)\n", "start every line"},
      {"fence as context",
       "```diff\n--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-a\n+A\n```\n-bb\n+BB\n```\n",
       "looks like a change",
       {{"f", "a\n```\nbb\n"}}},
  });
}

TEST(UnifiedDiff, StandsAmongProse) {
  const std::string unnumbered = kHeader + "@@ ... @@\n" + kChange;
  ExpectAccepted({
      {"fenced", "Multiply:\n\n```diff\n" + kDiff + "```\n\n- It is tested.\n+ So is this.\n"},
      {"unfenced", "Multiply:\n" + kDiff + "That is all.\n\n- It is tested.\n"},
      {"unfenced, no counts", unnumbered + "\nThat is all.\n\n---\n- It is tested.\n"},
      {"tags", "<patch>\n" + unnumbered + "</patch>\n"},
      {"here-document", "```sh\ngit apply <<'EOF'\n" + kDiff + "EOF\n```\n"},
      {"in a list", "1. Do:\n   ```diff\n   " + Replaced(kDiff, "\n", "\n   ") + "```\n"},
      {"all indented", "    " + Replaced(kDiff, "\n", "\n    ")},
      {"quoted in a mail", "> " + Replaced(kDiff, "\n", "\n> ") + "\n"},
      {"after drafts", "<think>\n" + Replaced(kDiff, "*", "/") + "</think>\n" + kDiff},
      {"labelled as source", "shapes.py\n```python\n" + kBody + "```\n"},
      {"stray blank lines", kGitHeader + "\n" + Replaced(kDiff, "\n-", "\n\n-"), "edit-reading"},
      {"blank lines around", "\n\n" + kDiff + "\n\n\n"},
      {"two fences",
       "```diff\n" + kDiff + "```\nAnd:\n```diff\n@@ -12 +12 @@\n" + kSecondChange + "```\n", "",
       kShapesOnly, kBothChanged},
  });
}

TEST(UnifiedDiff, ReadsTheSameHoweverItWasSaved) {
  const std::string windows = Replaced(kDiff, "\n", "\r\n");
  ExpectAccepted({
      {"Notepad", "\xEF\xBB\xBF" + windows},
      {"PowerShell", Utf16(windows)},
      {"UTF-16 without a mark", Utf16(kDiff).substr(2)},
      {"padded", Replaced(kDiff, "\n", "  \n")},
      {"coloured", "\x1B[1m" + Replaced(kDiff, "\n", "\x1B[m\n")},
      {"converted twice", Replaced(kDiff, "\n", "\r\r\n")},
      {"carriage returns", Replaced(kDiff, "\n", "\r")},
      {"new file",
       "--- /dev/null\r\n+++ b\\d\\f\r\n@@ -0,0 +1 @@\r\n+a\r\n",
       "edit-path-spelling",
       {},
       {{"d/f", "a\n"}}},
  });
}

TEST(UnifiedDiff, CreatesDeletesAndRenames) {
  const Contents one = {{"f", "a\n"}};
  ExpectAccepted({
      {"no /dev/null", "--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+a\n", "", {}, one},
      {"deleted", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "", one, {}},
      {"diff -N",
       "--- a/f\t2024-01-01\n+++ b/f\t1970-01-01 00:00:00\n@@ -1 +0,0 @@\n-a\n",
       "",
       one,
       {}},
      {"renamed", "--- a/f\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", "", one, {{"g", "b\n"}}},
      {"swapped",
       "diff --git a/f b/g\nrename from f\nrename to g\n"
       "diff --git a/g b/f\nrename from g\nrename to f\n",
       "",
       {{"f", "1"}, {"g", "2"}},
       {{"f", "2"}, {"g", "1"}}},
      {"lines like headers",
       "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- x\n+++ y\n",
       "",
       {{"f", "-- x\n"}},
       {{"f", "++ y\n"}}},
      {"overcount meets a header",
       "--- f\n+++ f\n@@ -1,2 +1,2 @@\n-a\n+b\n--- g\n+++ g\n@@ -1 +1 @@\n-a\n+c\n",
       "",
       {{"f", "a\n"}, {"g", "a\n"}},
       {{"f", "b\n"}, {"g", "c\n"}}},
  });
  ExpectRefused({
      {"exists", "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+b\n", "edit-file-exists", one},
      {"exists, no /dev/null", "--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+b\n", "edit-ambiguous", one},
      {"partly deleted", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "`b`", {{"f", "a\nb\n"}}},
      {"renamed onto a file",
       "diff --git a/f b/g\nrename from f\nrename to g\n",
       "edit-file-exists",
       {{"f", "1"}, {"g", "2"}}},
      {"misspelt", Replaced(kDiff, "shapes", "shape"), "Did you mean `shapes.py`?"},
  });
}

TEST(UnifiedDiff, ACutOffOneIsNamed) {
  const std::string cut = "edit-cut-off";
  ExpectRefused({
      {"fence left open", "```diff\n" + kDiff, cut},
      {"in an added line",
       kHeader + "@@ -2,6 +2,6 @@\n     check(width)\n-" + kWrongLine + "+  ret", cut},
      {"before the added line", kHeader + "@@ -2,4 +2,4 @@\n     check(width)\n-" + kWrongLine,
       cut},
      {"before any change", kHeader + "@@ -1,5 +1,5 @@\n def area(width, height):\n", cut},
      {"in a new file", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,9 @@\n+a\n+b\n", cut},
      {"in a hunk header", kDiff + "@@ -11,2 +", cut},
      {"in a file header", kDiff + "--- a/oth", cut},
      {"after a file header", kDiff + "--- /dev/null\n+++ b/f\n", cut},
      {"in git's header", kDiff + "diff --git a/f b/f\nnew file mode 100644\nindex 0000000..12ab",
       cut},
      {"in binary data",
       "diff --git a/f b/f\nnew file mode 100644\nGIT binary patch\nliteral 9\nQcm", cut},
  });
}

TEST(UnifiedDiff, WhatCannotBeReadIsNotSkipped) {
  ExpectRefused({
      {"empty", " \n", "The patch is empty"},
      {"prose", "I could not find the bug.\n", "edit-not-found"},
      {"no file", "@@ -1,5 +1,5 @@\n" + kBody, "no file is named"},
      {"encoded mail",
       "From " + std::string(40, 'a') + "\nContent-Transfer-Encoding: quoted-printable\n\n" + kDiff,
       "mail is encoded"},
      {"ends before it begins", "shapes.py\n```diff\n</diff>\n" + kChange + "```\n", "`</diff>`"},
      {"merge", "diff --cc f\n" + kDiff, "combined diff"},
      {"context diff", "*** f\n--- f\n***************\n" + kDiff, "diff -u"},
      {"binary left out",
       kDiff + "diff --git a/f b/f\nnew file mode 100644\n"
               "Binary files /dev/null and b/f differ\n",
       "git diff --binary"},
      {"submodule", "diff --git a/m b/m\nindex 1..2 160000\n", "submodule"},
      {"bad mode", "diff --git a/f b/f\nnew mode 10x644\n", "no valid file mode"},
      {"no change", kHeader + "@@ -3 +3 @@\n-" + kWrongLine + "+" + kWrongLine, "edit-no-change"},
  });
}

}  // namespace
}  // namespace patchvet::test
