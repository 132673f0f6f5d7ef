#include "base/path.h"

#include <filesystem>

#include <gtest/gtest.h>

namespace patchvet {
namespace {

TEST(Path, WithinComparesWholeNames) {
  EXPECT_TRUE(IsWithin("src/a.py", "src"));
  EXPECT_TRUE(IsWithin("src", "src"));
  EXPECT_TRUE(IsWithin("/usr", "/"));
  EXPECT_FALSE(IsWithin("src2/a.py", "src"));
  EXPECT_TRUE(HasComponent("a/.github/.git/x", ".git"));
  EXPECT_FALSE(HasComponent("a/.github/x.git", ".git"));
}

TEST(Path, RelativeClimbsOutOfTheFolder) {
  EXPECT_EQ(RelativePath("a/b/c", "a"), "b/c");
  EXPECT_EQ(RelativePath("a/b", "a/b"), "");
  EXPECT_EQ(RelativePath("x/y", "a/b"), "../../x/y");
  EXPECT_EQ(RelativePath("/x/y", "/a"), "../x/y");
  EXPECT_EQ(NormalPath("./a//b/../c/"), "a/c");
}

TEST(Path, NormalPathAgreesWithTheStandardLibraryOnEveryShortPath) {
  std::vector<std::string> paths = {""};
  for (size_t i = 0; paths[i].size() < 7; ++i) {
    for (const char next : {'a', '.', '/'}) paths.push_back(paths[i] + next);
  }
  for (const std::string& path : paths) {
    std::string expected = std::filesystem::path(path).lexically_normal();
    if (expected.size() > 1 && expected.back() == '/') expected.pop_back();
    ASSERT_EQ(NormalPath(path), expected == "." ? "" : expected) << path;
  }
}

TEST(Path, GlobsReadAsInGitignore) {
  EXPECT_TRUE(GlobMatches("*.py", "a/b/c.py"));
  EXPECT_TRUE(GlobMatches("docs/", "docs/a/b.md"));
  EXPECT_TRUE(GlobMatches("a/**/c", "a/c"));
  EXPECT_TRUE(GlobMatches("a/**/c", "a/x/y/c"));
  EXPECT_TRUE(GlobMatches("./a.py", "a.py"));
  EXPECT_FALSE(GlobMatches("/a.py", "x/a.py"));
  EXPECT_FALSE(GlobMatches("a/*.py", "a/b/c.py"));
  EXPECT_FALSE(GlobMatches("", "a"));
}

TEST(Glob, AWholeMatchLeavesOutFoldersAboveAndFilesBelow) {
  EXPECT_TRUE(GlobMatchesWhole("*.log", "a/b.log"));
  EXPECT_TRUE(GlobMatchesWhole("/a/**", "a/b/c"));
  EXPECT_FALSE(GlobMatchesWhole("a/**", "a"));
  EXPECT_FALSE(GlobMatchesWhole("a", "a/b"));
  EXPECT_FALSE(GlobMatchesWhole("./a", "a"));
}

}  // namespace

}  // namespace patchvet
