#include "runners/ranking.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

SuiteLanguage MainSuite(std::string_view paths, std::string_view project = "") {
  MemoryTree::Files files;
  for (const std::string_view path : Split(paths, ' '))
    files[std::string(path)].content = "#[test]";
  return RankSuites(MemoryTree(std::move(files)), project).front();
}

TEST(Ranking, StrayScriptsDoNotDecide) {
  EXPECT_EQ(MainSuite("go.mod a_test.go tools/test_a.py tools/test_b.py"), SuiteLanguage::kGo);
  EXPECT_EQ(MainSuite("Cargo.toml src/lib.rs tools/test_a.py"), SuiteLanguage::kRust);
  EXPECT_EQ(MainSuite("package.json a.test.ts tools/test_a.py"), SuiteLanguage::kJavaScript);
  EXPECT_EQ(MainSuite("go.mod a.go a.py b.py"), SuiteLanguage::kGo);
}

TEST(Ranking, NorDoManifestsForDocsAndExtensions) {
  EXPECT_EQ(MainSuite("package.json docs/a.test.js tests/test_a.py"), SuiteLanguage::kPython);
  EXPECT_EQ(MainSuite("setup.py CMakeLists.txt tests/test_a.py tests/test_a.cpp"),
            SuiteLanguage::kPython);
  EXPECT_EQ(MainSuite("CMakeLists.txt xmltest.cpp setversion.py"), SuiteLanguage::kNative);
}

TEST(Ranking, APackageIsRankedByItself) {
  const std::string_view paths = "go.mod a_test.go b_test.go web/package.json web/test/a.js";
  EXPECT_EQ(MainSuite(paths), SuiteLanguage::kGo);
  EXPECT_EQ(MainSuite(paths, "web"), SuiteLanguage::kJavaScript);
}

}  // namespace
}  // namespace patchvet
