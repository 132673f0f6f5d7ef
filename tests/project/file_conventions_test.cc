#include "project/file_conventions.h"

#include <gtest/gtest.h>

namespace patchvet {
namespace {

TEST(FileConventions, AGlobMatchesTheEndOfAPath) {
  constexpr std::string_view kList = "go.mod *.whl [tj]sconfig*.json patches/*.patch";
  for (const char* path : {"go.mod", "a/go.mod", "a/b.whl", "jsconfig.json", "a/patches/b.patch"}) {
    EXPECT_TRUE(IsListed(path, kList)) << path;
  }
  for (const char* path : {"", "cargo.mod", "go.mod/a", "b.patch", "patches/a/b.patch"}) {
    EXPECT_FALSE(IsListed(path, kList)) << path;
  }
}

TEST(FileConventions, TellWhatDecidesDependenciesFromOtherSettings) {
  for (const char* path : {"a/package.json", "Cargo.lock", "requirements/dev.in", "a.whl"}) {
    EXPECT_TRUE(DecidesDependencies(path)) << path;
  }
  for (const char* path : {"CMakeLists.txt", "tox.ini", "tsconfig.json", "Makefile"}) {
    EXPECT_TRUE(IsProjectSettings(path) && !DecidesDependencies(path)) << path;
  }
  EXPECT_FALSE(IsProjectSettings("requirements.py"));
}

// RE2 only logs a malformed pattern, and then finds nothing.
TEST(FileConventions, EveryPatternCompiles) {
  for (const FileConventions* files : AllFileConventions()) {
    const TestConventions& tests = files->tests;
    for (const LazyRE2* pattern :
         {&files->tooling, &tests.file_name, &tests.definition, &tests.loose_definition,
          &tests.library, &tests.tool_manifest, &tests.helper_folder, &files->imports.pattern,
          &files->style.named, &files->style.version, &files->style.error}) {
      EXPECT_TRUE(pattern->pattern_ == nullptr || (*pattern)->ok()) << pattern->pattern_;
    }
  }
}

}  // namespace
}  // namespace patchvet
