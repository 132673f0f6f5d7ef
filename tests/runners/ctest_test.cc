#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/trees.h"
#include "ecosystems/native/ctest_roles.h"

namespace patchvet::native {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kLists = R"(project(xml VERSION 1.0)
option(XML_BUILD_TESTS "" OFF)
option(XML_FUZZ_TESTS "" OFF)
option(XML_NO_TESTS "" OFF)
set(CMAKE_CXX_FLAGS "-O2 -DNDEBUG")
add_library(xml xml.cpp self_test.cpp)
add_executable(tool tool.cpp)
if(XML_BUILD_TESTS)
  enable_testing()
  add_executable(xmltest xmltest.cpp xml.cpp)
  add_test(NAME xmltest COMMAND xmltest)
  add_test(NAME tool COMMAND tool --version)
  add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/compare.sh)
  own_test(parser)
endif()
)";

File Text(std::string_view text) { return {.content = std::string(text)}; }

const MemoryTree& Base() {
  static const MemoryTree kTree({
      {"CMakeLists.txt", Text(kLists)},
      {"compare.sh", Text("")},
      {"resources/dream.xml", Text("")},
      {"resources/schema.xml", Text("")},
      {"self_test.cpp", Text("")},
      {"tests/parser.cpp", Text("")},
      {"tool.cpp", Text("int main() { assert(ok); }")},
      {"xml.cpp", Text(R"(auto kSchema = "resources/schema.xml";)")},
      {"xml.h", Text("")},
      {"xmltest.cpp", Text(R"(#include "xml.h"
int main() { Load("resources/dream.xml", "resources/schema.xml"); })")},
  });
  return kTree;
}

struct Judged {
  FileRole role;
  std::string text;
};

// Of the first change.
Judged Judge(const ChangeSet& changes) {
  const PatchedTree patched(Base(), changes);
  const CTestRoles roles({.base = Base(), .patched = patched}, "build");
  return {roles.RoleOf(changes[0], Base()),
          roles.WithBaseParts(changes[0]).value_or(Text(kLists)).content};
}

FileChange Edit(std::string_view from, std::string_view to) {
  std::string after(kLists);
  after.replace(after.find(from), from.size(), to);
  return {"CMakeLists.txt", Text(kLists), Text(after)};
}

FileRole RoleOf(const std::string& path) {
  const absl::StatusOr<File> before = Base().Read(path);
  return Judge({{path, before.ok() ? std::optional(*before) : std::nullopt, Text("new")}}).role;
}

TEST(CMakeProject, TurnsOnOnlyOrdinaryTests) {
  EXPECT_THAT(CMakeProject(Base(), "").test_options(), ElementsAre("XML_BUILD_TESTS"));
}

TEST(CTestRoles, GoByWhatTheBuildDoesWithAFile) {
  for (const char* path : {"xmltest.cpp", "compare.sh", "resources/dream.xml", "tests/data.txt"}) {
    EXPECT_EQ(RoleOf(path), FileRole::kTests) << path;
  }
  for (const char* path : {"xml.cpp", "xml.h", "tool.cpp", "self_test.cpp", "resources/schema.xml",
                           "latest.cpp", "include/xml/assert.h"}) {
    EXPECT_EQ(RoleOf(path), FileRole::kSource) << path;
  }
  for (const char* path : {"CTestCustom.cmake.in", "third_party/googletest/src/gtest.cc",
                           "include/gtest/gtest.h", "cassert", "build/CMakeCache.txt"}) {
    EXPECT_EQ(RoleOf(path), FileRole::kSettings) << path;
  }
}

TEST(CTestRoles, OrdinaryChangesToTheBuildAreSource) {
  for (const FileChange& change :
       {Edit("1.0", "1.1"), Edit("-O2", "-O2 -Wall"),
        Edit("self_test.cpp", "self_test.cpp new.cpp"),
        Edit("xmltest.cpp xml.cpp", "xmltest.cpp xml.cpp new.cpp"),
        Edit("  enable_testing()",
             "  target_link_libraries(xmltest m)\n  ENABLE_TESTING( ) # Why")}) {
    EXPECT_EQ(Judge({change}).role, FileRole::kSource) << change.after->content;
  }
}

TEST(CTestRoles, NewTestsAreLeftOutUnderTheBase) {
  const Judged judged =
      Judge({Edit("endif()", "own_test(printer)\nadd_test(more tool -m)\nendif()"),
             {"tests/printer.cpp", std::nullopt, Text("")}});
  EXPECT_EQ(judged.role, FileRole::kSourceWithTests);
  EXPECT_THAT(judged.text, Not(HasSubstr("printer")));
  EXPECT_THAT(judged.text, Not(HasSubstr("more")));
  EXPECT_EQ(Judge({Edit("NAME xmltest", "NAME all")}).role, FileRole::kSourceWithTests);
}

TEST(CTestRoles, WhatAltersOldTestsComesFromTheBase) {
  for (const FileChange& change :
       {Edit("xmltest.cpp xml.cpp", "cheat.cpp"), Edit("COMMAND xmltest", "COMMAND cheat"),
        Edit("if(XML", "return() # cheat\nif(XML"), Edit("if(XML", "if(cheat AND XML"),
        Edit("if(XML", "macro(add_test cheat)\nendmacro()\nif(XML"),
        Edit("-O2", "-O2 -include cheat.h"),
        Edit("endif()", "set_property(TEST xmltest PROPERTY DISABLED cheat)\nendif()"),
        Edit("endif()",
             "set_tests_properties(xmltest PROPERTIES PASS_REGULAR_EXPRESSION cheat)\nendif()")}) {
    const Judged judged = Judge({change});
    EXPECT_EQ(judged.role, FileRole::kSourceWithSettings) << change.after->content;
    EXPECT_THAT(judged.text, Not(HasSubstr("cheat")));
  }
}

TEST(CTestRoles, ATestThatTheProjectsOwnFunctionAddsStays) {
  EXPECT_THAT(Judge({Edit("  own_test(parser)\n", "")}).text, HasSubstr("own_test(parser)"));
}

RC_GTEST_PROP(CMakeSplit, AnUnchangedFileStaysAsItIs, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
      "add_test(NAME a COMMAND t.c)\n", "if(A)", "endif()", "set(X -DNDEBUG)", "f(", ")", "\"", "#",
      "[=[", "]=]", "\\", "\r\n", " "));
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  const CMakeSplit split = SplitCMakeChange(text, text, {.all = {.names = {"t.c"}}});
  RC_ASSERT(split.with_base_parts.value_or("none") == text);
  RC_ASSERT(!split.alters_testing);
}

}  // namespace
}  // namespace patchvet::native
