// SEARCH/REPLACE blocks, `*** Begin Patch`, whole files and lists of edits.

#include "edit_cases.h"

namespace patchvet::test {
namespace {

const std::string kFixed = Replaced(kShapes, kWrongLine, kRightLine);
const std::string kBare =
    "<<<<<<< SEARCH\n" + kWrongLine + "=======\n" + kRightLine + ">>>>>>> REPLACE\n";
const std::string kUpdate = "*** Update File: shapes.py\n";
const Contents kShapesOnly = {{"shapes.py", kShapes}};

TEST(SearchReplace, FindsThePath) {
  ExpectAccepted({
      {"above the fence", Block(kWrongLine, kRightLine)},
      {"inside the fence", "```python\nshapes.py\n" + kBare + "```\n"},
      {"on the fence", "```python title=\"shapes.py\"\n" + kBare + "```\n"},
      {"no fence", "shapes.py\n" + kBare},
      {"decorated", "### 1. **File: `shapes.py`**:\n\n```\n" + kBare + "```\n"},
      {"in a sentence", "Change this in shapes.py, please:\n```\n" + kBare + "```\n"},
      {"tags", "shapes.py\n<source>\n" + kBare + "</source>\n"},
      {"from the block before",
       Block(kWrongLine, "x\n") + "Then:\n" + Block("x\n", kRightLine, "")},
      {"saved by PowerShell", Utf16(Replaced(Block(kWrongLine, kRightLine), "\n", "\r\n"))},
  });
}

TEST(SearchReplace, ReadsMarkersAndDividers) {
  const Contents page = {{"f.rst", "Title\n=======\nold\n"}};
  ExpectAccepted({
      {"miscounted",
       "shapes.py\n<<<<<< SEARCH\n" + kWrongLine + "======\n" + kRightLine + ">>>>>>>> REPLACE"},
      {"lower case", Replaced(Block(kWrongLine, kRightLine), "SEARCH", "search")},
      {"divider repeated", Block(kWrongLine, kRightLine + "=======\n", "a/shapes.py")},
      {"heading in both",
       Block("Title\n=======\nold\n", "Title\n=======\nnew\n", "f.rst"),
       "edit-reading",
       page,
       {{"f.rst", "Title\n=======\nnew\n"}}},
      {"heading added",
       Block("old\n", "Part II\n=======\n", "f.rst"),
       "",
       page,
       {{"f.rst", "Title\n=======\nPart II\n=======\n"}}},
      {"heading removed",
       Block("Title\n=======\nold text\n", "", "f.rst"),
       "",
       {{"f.rst", "Title\n=======\nold text\n"}},
       {{"f.rst", ""}}},
      {"conflict resolved",
       Block("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", "b\n", "f"),
       "",
       {{"f", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"}},
       {{"f", "b\n"}}},
      {"new file", Block("", "a\n", "d/f.py"), "", {}, {{"d/f.py", "a\n"}}},
      {"appended", Block("", "b\n", "f"), "edit-appended", {{"f", "a\n"}}, {{"f", "a\nb\n"}}},
  });
  ExpectRefused({
      {"stale below a heading", Block("Title\n=======\ngone\n", "Title\n=======\nnew\n", "f.rst"),
       "edit-no-match", page},
      {"no path", kBare, "no file is named"},
      {"no divider", "shapes.py\n" + Replaced(kBare, "=======\n", ""), "no `=======`"},
      {"no opener", Block(kWrongLine, kRightLine) + "=======\nx\n>>>>>>> REPLACE\n", "no `<<<<<<<"},
      {"no closer", "shapes.py\n" + Replaced(kBare, ">>>>>>> REPLACE\n", "") + kBare,
       "no `>>>>>>>"},
      {"cut in a block", "shapes.py\n" + kBare.substr(0, 60), "edit-cut-off"},
      {"cut in the next marker", "shapes.py\n" + kBare + "shapes.py\n<<<<", "edit-cut-off"},
      {"cut after the next path",
       "shapes.py\n" + kBare + "\nf.py\n",
       "edit-cut-off",
       {{"shapes.py", kShapes}, {"f.py", ""}}},
  });
}

TEST(BeginPatch, AnchorsChooseThePlace) {
  const std::string change = "-    check(width)\n+    pass\n";
  const auto shapes = [](std::string_view name) {
    const std::string opener = fmt::format("def {}(width, height):\n", name);
    return Contents{
        {"shapes.py", Replaced(kShapes, opener + "    check(width)", opener + "    pass")}};
  };
  const Contents classes = {{"f", "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"}};
  ExpectAccepted({
      {"none needed", Envelope(kUpdate + kChange)},
      {"with a diff's headers", Envelope(kUpdate + kDiff)},
      {"whole line", Envelope(kUpdate + "@@ def area(width, height):\n" + change), "", kShapesOnly,
       shapes("area")},
      {"first words", Envelope(kUpdate + "@@ def perimeter\n" + change), "", kShapesOnly,
       shapes("perimeter")},
      {"nested",
       Envelope("*** Update File: f\n@@ class B:\n@@   def f():\n+    y\n"),
       "",
       classes,
       {{"f", "class A:\n  def f():\n    x\nclass B:\n  def f():\n    y\n    x\n"}}},
      {"end of file",
       Envelope("*** Update File: f\n@@\n-x\n+y\n*** End of File\n"),
       "",
       {{"f", "x\nx\n"}},
       {{"f", "x\ny\n"}}},
      {"in a shell command",
       "```sh\napply_patch <<'EOF'\n" + Envelope(kUpdate + kChange) + "EOF\n```\n"},
  });
  ExpectRefused({
      {"no anchor", Envelope(kUpdate + change), "edit-ambiguous"},
      {"anchor twice", Envelope("*** Update File: f\n@@ def f():\n+    y\n"), "edit-ambiguous",
       classes},
      {"twice under it",
       Envelope("*** Update File: f\n@@ class A:\n-  x\n"),
       "edit-ambiguous",
       {{"f", "class A:\n  x\n  y\n  x\n"}}},
      {"unknown anchor", Envelope(kUpdate + "@@ def volume():\n" + kChange), "`def volume():`"},
      {"nothing to hold on to", Envelope(kUpdate + "+x = 1\n"), "does not say where"},
  });
}

TEST(BeginPatch, AddsMovesAndDeletes) {
  ExpectAccepted({{"all three",
                   Envelope("*** Add File: new.py\n+x\n*** Delete File: old.py\n" + kUpdate +
                            "*** Move to: d/shapes.py\n@@\n" + kChange),
                   "",
                   {{"shapes.py", kShapes}, {"old.py", "y\n"}},
                   {{"d/shapes.py", kFixed}, {"new.py", "x\n"}}}});
  ExpectRefused({
      {"no end", "*** Begin Patch\n" + kUpdate + kChange, "edit-cut-off"},
      {"unknown directive", Envelope("*** Copy File: f\n"), "should be"},
      {"no change", Envelope(kUpdate), "followed by no change"},
      {"added twice", Envelope("*** Add File: shapes.py\n+x\n"), "edit-file-exists"},
      {"deleted, then changed", Envelope("*** Delete File: shapes.py\n" + kUpdate + kChange),
       "An earlier part"},
  });
}

TEST(WholeFile, NeedsAPathLineAndAClosedFence) {
  const std::string fenced = "```python\n" + kFixed + "```\n";
  const std::string page = "Run:\n```sh\nmake\n```\nDone.\n";
  const std::string bare_page = Replaced(page, "```sh", "```");
  ExpectAccepted({
      {"plain", "Here it is.\n\nshapes.py\n" + fenced + "Run:\n```\npytest\n```\n"},
      {"on the fence", Replaced(fenced, "python", "python:shapes.py")},
      {"before and after", "shapes.py\n```\n" + kShapes + "```\nshapes.py\n" + fenced,
       "edit-quotation"},
      {"quoted, then edited", "shapes.py\n```\n" + kWrongLine + "```\n" + kDiff, "edit-quotation"},
      {"much shorter",
       "shapes.py\n```\nx\n```\n",
       "12 lines became 1",
       kShapesOnly,
       {{"shapes.py", "x\n"}}},
      {"known name", "**Makefile**\n```\nall:\n```\n", "", {}, {{"Makefile", "all:\n"}}},
      {"empty", "p/__init__.py\n```\n```\n", "", {}, {{"p/__init__.py", ""}}},
      {"spaces", "`my notes.txt`\n```\na\n```\n", "", {}, {{"my notes.txt", "a\n"}}},
      {"nested fence", "a.md\n```markdown\n" + page + "```\n", "", {}, {{"a.md", page}}},
      {"longer fence", "a.md\n````\n" + bare_page + "````\n", "", {}, {{"a.md", bare_page}}},
  });
  ExpectRefused({
      {"a sentence is no path line", "Look at shapes.py:\n" + fenced, "edit-not-found"},
      {"a heading is none", "Output:\n" + fenced, "edit-not-found"},
      {"cut off", "shapes.py\n```python\n" + kFixed, "edit-cut-off"},
      {"unclear end", "a.md\n```\n" + bare_page + "```\n", "longer fence"},
      {"twice", "shapes.py\n" + fenced + "shapes.py\n```\nx\n```\n", "two different code blocks"},
      {"also edited", kDiff + "\nshapes.py\n```\nx\n```\n", "both edits this file"},
      {"excerpt", "shapes.py\n```\n" + kRightLine + "```\n", "like an excerpt"},
      {"unchanged", "shapes.py\n```\n" + kShapes + "```\n", "edit-no-change"},
  });
}

v1::FileEdit EditOf(const std::string& path) {
  v1::FileEdit edit;
  edit.set_path(path);
  return edit;
}

v1::FileEdit Replacing(const std::string& path, const std::string& search,
                       const std::string& replace) {
  v1::FileEdit edit = EditOf(path);
  v1::Replacement& replacement = *edit.add_replacements();
  replacement.set_search(search);
  replacement.set_replace(replace);
  return edit;
}

TEST(EditList, DoesEveryKindOfChange) {
  const MemoryTree base =
      TreeOf({{"buffer", "\xEF\xBB\xBFone\r\n"}, {"gone", "x"}, {"old", "a\r\nb c\r\n"}});
  std::vector<v1::FileEdit> edits = {EditOf("buffer"), EditOf("data"), EditOf("gone"),
                                     Replacing("new", "a\nb", "a\nx\ny")};
  edits[0].set_text("one\ntwo");
  edits[1].set_data("\xFF\r\n");
  edits[2].set_remove(true);
  edits[3].set_rename_from("old");
  edits[3].set_permission(v1::Permission::EXECUTABLE);
  const ReadEdit edit = ReadEditList(edits, {base});
  EXPECT_EQ(FilesAfter(base, edit.changes),
            (MemoryTree::Files{{"buffer", {.content = "\xEF\xBB\xBFone\r\ntwo"}},
                               {"data", {.content = "\xFF\r\n"}},
                               {"new", {FileMode::kExecutable, "a\r\nx\r\ny c\r\n"}}}));
  ASSERT_NE(FindChange(edit.changes, "new"), nullptr);
  EXPECT_EQ(FindChange(edit.changes, "new")->renamed_from, "old");
}

TEST(EditList, RefusesWhatIsUnclear) {
  const MemoryTree base = TreeOf(kShapesOnly);
  v1::FileEdit two_ways = Replacing("shapes.py", "area", "size");
  two_ways.set_remove(true);
  ExpectRefused(ReadEditList({}, {base}), "is empty");
  ExpectRefused(ReadEditList({EditOf("shapes.py")}, {base}), "does not say what to do");
  ExpectRefused(ReadEditList({two_ways}, {base}), "more than one");
  ExpectRefused(ReadEditList({Replacing("shapes.py", "", "x")}, {base}), "`search` is empty");
  ExpectRefused(ReadEditList({Replacing("shapes.py", "check(width)", "x")}, {base}),
                "at line 2 and again at line 7");
  ExpectRefused(ReadEditList({Replacing("shapes.py", "return width - height", "x")}, {base}),
                "3 |     return width + height");
}

}  // namespace
}  // namespace patchvet::test
