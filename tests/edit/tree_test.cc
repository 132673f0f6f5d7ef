// Which paths an edit means, which it may touch, and how large it may be.

#include "edit/limits.h"
#include "edit_cases.h"

namespace patchvet::test {
namespace {

std::string Adding(std::string_view path) {
  return Envelope(fmt::format("*** Add File: {}\n+x\n", path));
}

std::string Linking(std::string_view path, std::string_view target) {
  return fmt::format(
      "diff --git a/{0} b/{0}\nnew file mode 120000\n--- /dev/null\n+++ b/{0}\n"
      "@@ -0,0 +1 @@\n+{1}\n\\ No newline at end of file\n",
      path, target);
}

std::vector<std::string> PathsOf(const ReadEdit& edit) {
  std::vector<std::string> paths;
  paths.reserve(edit.changes.size());
  for (const FileChange& change : edit.changes) paths.push_back(change.path);
  return paths;
}

using testing::ElementsAre;

TEST(Paths, StayInsideAndOutOfGit) {
  const MemoryTree base({{"d/f", {.content = "x\n"}},
                         {"link", {FileMode::kSymlink, "d"}},
                         {"module", {.mode = FileMode::kSubmodule}}});
  for (const std::string& path : std::vector<std::string>{"../x",
                                                          "d/../../x",
                                                          "..\\x",
                                                          "/etc/x",
                                                          "C:\\x",
                                                          ".git/config",
                                                          "d/.GiT/x",
                                                          ".git",
                                                          ".git./x",
                                                          "GIT~1/x",
                                                          "link/x",
                                                          "module/x",
                                                          "module",
                                                          "d",
                                                          "d/",
                                                          "d/f/x",
                                                          ".",
                                                          std::string("a\0b", 3),
                                                          std::string(256, 'n'),
                                                          std::string(2000, '/')}) {
    SCOPED_TRACE(path);
    ExpectRefused(ReadEditText(Adding(path), {base}), "edit-forbidden-path");
  }
  ExpectRefused(ReadEditText(Block("x\n", "y\n", "link/f"), {base}), "a symbolic link");
  ExpectRefused(ReadEditText("link\n```\nx\n```\n", {base}), "a symbolic link");
  ExpectRefused(ReadEditText(Adding("n") + Adding("n/x"), {base}), "which is a file");
  ExpectRefused(ReadEditText("diff --git a/../s b/s\ncopy from ../s\ncopy to s\n", {base}), "`..`");
  ExpectRefused(ReadEditText(Adding("__pycache__/m.cpython-311.pyc"), {base}), "edit-bytecode");
  EXPECT_THAT(PathsOf(ReadEditText(Adding("./.github//a..b"), {base})),
              ElementsAre(".github/a..b"));
}

TEST(Paths, ANewLinkMustPointInside) {
  const MemoryTree base = TreeOf({{"d/f", ""}});
  EXPECT_THAT(PathsOf(ReadEditText(Linking("d/l", "../d/f"), {base})), ElementsAre("d/l"));
  for (const std::string& edit :
       {Linking("l", "/etc/passwd"), Linking("d/l", "../../x"), Linking("l", ".git/config"),
        Linking("l", "l"), Linking("d/up", "..") + Linking("l", "d/up/.."),
        Linking("l", "d") + Adding("l/x"), Linking(".gitmodules", "d/f")}) {
    SCOPED_TRACE(edit);
    ExpectRefused(ReadEditText(edit, {base}), "edit-forbidden-path");
  }
}

TEST(Paths, StartAtTheProjectOrAtTheRoot) {
  const MemoryTree base = TreeOf(
      {{"README", "root\n"}, {"app/README", "app\n"}, {"app/m.py", "x\n"}, {"lib/n.py", "x\n"}});
  const auto paths = [&](const std::string& edit) {
    return PathsOf(ReadEditText(edit, {base, "app"}));
  };
  const auto changing = [](std::string_view path) { return Block("x\n", "y\n", path); };
  EXPECT_THAT(paths(changing("m.py") + Adding("t.py")), ElementsAre("app/m.py", "app/t.py"));
  EXPECT_THAT(paths(changing("app/m.py") + changing("lib/n.py")),
              ElementsAre("app/m.py", "lib/n.py"));
  EXPECT_THAT(paths(Adding("t.py")), ElementsAre("app/t.py"));
  EXPECT_THAT(paths(Adding("app/tests/t.py")), ElementsAre("app/tests/t.py"));
  EXPECT_THAT(paths(Block("app\n", "y\n", "README")), ElementsAre("app/README"));
  EXPECT_THAT(paths(Block("root\n", "y\n", "README")), ElementsAre("README"));
  ExpectRefused(ReadEditText(changing("m.py") + changing("lib/n.py"), {base, "app"}),
                "does not exist");
}

TEST(Exclude, DropsFilesBeforeTheyAreApplied) {
  const MemoryTree base = TreeOf({{"app/shapes.py", kShapes}});
  const EditTarget target{base, "app", {"tmp/*.py", "*.pyc"}};
  const std::string scratch = Block("stale\n", "", "tmp/missing.py") + Adding("m.pyc");
  const ReadEdit edit = ReadEditText(scratch + kDiff, target);
  EXPECT_THAT(PathsOf(edit), ElementsAre("app/shapes.py"));
  EXPECT_THAT(Describe(edit), testing::HasSubstr("edit-excluded app/m.pyc"));
  ExpectRefused(ReadEditText(scratch, target), "nothing outside the excluded files");
}

TEST(ComparedTrees, AreHeldToTheSameRules) {
  const MemoryTree base;
  const auto adding = [](const std::string& path) {
    return FileChange{.path = path, .after = File{}};
  };
  EXPECT_THAT(PathsOf(ReadEditChanges({adding("a"), adding("b.log")}, {base, "", {"*.log"}})),
              ElementsAre("a"));
  ExpectRefused(ReadEditChanges({adding("m.pyc")}, {base}), "edit-bytecode");
  ExpectRefused(ReadEditChanges({adding("d/.git/x")}, {base}), "enters .git");
  ExpectRefused(ReadEditChanges({}, {base}), "edit-no-change");
}

TEST(Limits, AreNamedInTheRefusal) {
  const MemoryTree base;
  ExpectRefused(ReadEditText(std::string(kLargestPatch + 1, 'x'), {base}), "limit is 64 MiB");
  ExpectRefused(ReadEditText("x" + std::string(edit::kMostLines + 1, '\n'), {base}),
                "2000000 lines");

  std::string many;
  for (size_t i = 0; i <= edit::kMostFiles; ++i) many += fmt::format("*** Add File: f{}\n", i);
  ExpectRefused(ReadEditText(Envelope(many), {base}), "limit is 10000");

  v1::FileEdit large;
  large.set_path("f");
  large.set_data(std::string(edit::kLargestFile + 1, 'x'));
  ExpectRefused(ReadEditList({large}, {base}), "limit is 32 MiB");
  ExpectRefused(ReadEditText("diff --git a/f b/f\nnew file mode 100644\nGIT binary patch\n"
                             "literal 99999999999\nHcmV?d00001\n\n",
                             {base}),
                "limit is 32 MiB");
}

// Comparing each block with each line would take four times the budget for searching.
TEST(Limits, LeaveRoomForManyBlocksInALongFile) {
  std::string before;
  std::string after;
  std::string blocks;
  for (int i = 0; i < 40'000; ++i) {
    const std::string line = fmt::format("line {}\n", i);
    before += line;
    after += i % 8 == 0 ? "" : line;
    if (i % 8 == 0) blocks += Block(line, "", "f");
  }
  const MemoryTree base = TreeOf({{"f", before}});
  EXPECT_TRUE(ContentsAfter(base, ReadEditText(blocks, {base}).changes).at("f") == after);
}

TEST(Limits, StopASearchThatFitsEverywhere) {
  std::string file;
  for (int i = 0; i < 20'000; ++i) file += std::string(320, 'x') + "\n";
  ExpectRefused(
      ReadEditText(Block(file.substr(0, file.size() / 2), "", "f"), {TreeOf({{"f", file}})}),
      "limit on searching");
}

}  // namespace
}  // namespace patchvet::test
