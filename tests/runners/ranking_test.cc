#include "runners/ranking.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

std::string_view MainSuite(std::string_view paths, std::string_view project = "") {
  MemoryTree::Files files;
  for (const std::string_view path : Split(paths, ' '))
    files[std::string(path)].content = "#[test]";
  return RankSuites(MemoryTree(std::move(files)), project).front()->name;
}

TEST(Ranking, StrayScriptsDoNotDecide) {
  EXPECT_EQ(MainSuite("go.mod a_test.go tools/test_a.py tools/test_b.py"), "go");
  EXPECT_EQ(MainSuite("Cargo.toml src/lib.rs tools/test_a.py"), "rust");
  EXPECT_EQ(MainSuite("package.json a.test.ts tools/test_a.py"), "node");
  EXPECT_EQ(MainSuite("go.mod a.go a.py b.py"), "go");
}

TEST(Ranking, NorDoManifestsForDocsAndExtensions) {
  EXPECT_EQ(MainSuite("package.json docs/a.test.js tests/test_a.py"), "python");
  EXPECT_EQ(MainSuite("setup.py CMakeLists.txt tests/test_a.py tests/test_a.cpp"), "python");
  EXPECT_EQ(MainSuite("CMakeLists.txt xmltest.cpp setversion.py"), "native");
}

TEST(Ranking, APackageIsRankedByItself) {
  const std::string_view paths = "go.mod a_test.go b_test.go web/package.json web/test/a.js";
  EXPECT_EQ(MainSuite(paths), "go");
  EXPECT_EQ(MainSuite(paths, "web"), "node");
}

}  // namespace
}  // namespace patchvet
