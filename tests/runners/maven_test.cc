#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/trees.h"
#include "ecosystems/jvm/java_sources.h"
#include "ecosystems/jvm/maven_runner.h"
#include "syntax/parser.h"

namespace patchvet::jvm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPom = R"(<project>
  <version>1.0</version>
  <properties><slow>Slow*</slow><junit.version>5.1</junit.version></properties>
  <build>
    <testSourceDirectory>checks</testSourceDirectory>
    <plugins><plugin>
      <artifactId>maven-surefire-plugin</artifactId><version>3.0</version>
      <configuration><excludes><exclude>${slow}</exclude></excludes></configuration>
    </plugin></plugins>
  </build>
</project>)";

File Text(std::string_view text) { return {.content = std::string(text)}; }

FileChange PomChange(std::string_view from, std::string_view to) {
  std::string after(kPom);
  after.replace(after.find(from), from.size(), to);
  return {"pom.xml", Text(kPom), Text(after)};
}

FileRole RoleOf(const FileChange& change) {
  return jvm::RoleOf(change, "", MemoryTree({{"pom.xml", Text(kPom)}}));
}

FileRole RoleOfNew(std::string path, std::string_view text = "") {
  return RoleOf({std::move(path), std::nullopt, Text(text)});
}

TEST(MavenRoles, VersionsDependenciesAndLayoutAreSource) {
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1.0", "1.1"},
           {"5.1", "5.2"},
           {"3.0", "3.1"},
           {"<build>", "<dependencies><dependency/></dependencies><build>"},
           {"<excludes>", "\r\n<!-- why --> <excludes>"}}) {
    EXPECT_EQ(RoleOf(PomChange(from, to)), FileRole::kSource) << to;
  }
}

TEST(MavenRoles, WhatDecidesHowTestsRunComesFromTheBase) {
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Slow*", "cheat"},
           {">checks<", ">cheat<"},
           {"<excludes>", "<argLine>cheat</argLine><excludes>"},
           {"<properties>", "<properties><maven.test.skip>cheat</maven.test.skip>"},
           {"<build>",
            "<profiles><profile><id>p</id><properties><test>cheat</test></properties></profile>"
            "</profiles><build>"},
           {"<plugins>",
            "<plugins><plugin><artifactId>maven-compiler-plugin</artifactId><configuration>"
            "<testExcludes>cheat</testExcludes></configuration></plugin>"},
           {"<plugins>",
            "<plugins><plugin><artifactId>maven-antrun-plugin</artifactId>"
            "<executions>cheat</executions></plugin>"}}) {
    FileChange change = PomChange(from, to);
    change.after->content.replace(change.after->content.find("1.0"), 3, "7.7");
    EXPECT_EQ(RoleOf(change), FileRole::kSourceWithSettings) << to;
    change.after = WithBaseParts(change);
    ASSERT_TRUE(change.after);
    EXPECT_THAT(change.after->content, Not(HasSubstr("cheat")));
    EXPECT_THAT(change.after->content, HasSubstr("7.7"));
    EXPECT_EQ(RoleOf(change), FileRole::kSource) << change.after->content;
  }
}

TEST(MavenRoles, GoByPlaceAndPackage) {
  EXPECT_EQ(RoleOfNew("a/src/test/resources/data.json"), FileRole::kTests);
  EXPECT_EQ(RoleOfNew("checks/Helper.java"), FileRole::kTests);
  EXPECT_EQ(RoleOfNew("src/main/java/a/test/SpeedTest.java"), FileRole::kSource);
  EXPECT_EQ(RoleOfNew(".mvn/wrapper/maven-wrapper.properties"), FileRole::kSource);
  for (const char* path : {".mvn/maven.config", "target/test-classes/A.class",
                           "src/main/resources/junit-platform.properties",
                           "src/main/resources/org/junit/Assert.class"}) {
    EXPECT_EQ(RoleOfNew(path), FileRole::kSettings) << path;
  }
  EXPECT_EQ(RoleOfNew("src/main/java/A.java", "/* package a; */ package org . junit;"),
            FileRole::kSettings);
}

constexpr std::string_view kTests = R"(package a;
class ShopTest {
  // @Test void commented() {}
  String text = "@Test void quoted() {";
  @Test(expected = Oops.class) public void plain() throws Oops { if (x) { y('}'); } }
  @ParameterizedTest @ValueSource(ints = {1, 2}) void each(int n) {}
  @BeforeEach void setUp() { new Object() { @Test void local() {} }; }
  @Nested class Inner { @org.junit.Test void deep() {} }
  abstract static class Base { @Test void inherited() {} }
})";

TEST(JavaSources, ListTests) {
  std::vector<std::string> ids;
  const MemoryTree tree({{"ShopTest.java", Text(kTests)}});
  JavaSources sources(tree);
  for (const DeclaredTest& test : sources.TestsIn("ShopTest.java")) ids.push_back(test.Id());
  EXPECT_THAT(ids, ElementsAre("a.ShopTest#plain", "a.ShopTest#each", "a.ShopTest$Inner#deep"));
}

TEST(JavaSources, ListKotlinsTestsToo) {
  const Declarations declared = ReadDeclarations("ShopTest.kt", R"(package a
class ShopTest {
  // @Test fun commented() {}
  @Test fun `doesn't sell`() { check("}") { '{' } }
  @Disabled @Nested inner class Inner { @Test(Oops::class) fun deep() = runTest {} }
})");
  std::vector<std::string> ids;
  ids.reserve(declared.tests.size());
  for (const DeclaredTest& test : declared.tests)
    ids.push_back(test.Id() + (test.disabled ? " off" : ""));
  EXPECT_THAT(ids, ElementsAre("a.ShopTest#doesn't sell", "a.ShopTest$Inner#deep off"));
}

TEST(JavaSources, SelectNoLessThanIsAsked) {
  const MemoryTree tree({{"src/test/java/a/ShopTest.java", Text(kTests)},
                         {"src/test/java/b/TillTest.java", Text("")}});
  JavaSources sources(tree);
  const auto pattern = [&](const Selection& selection) { return sources.Pattern(selection, "/r"); };
  EXPECT_EQ(pattern({.exact = {"a.ShopTest#plain", "m::a.ShopTest#each(int)[2]"}}),
            "a.ShopTest#plain+each");
  EXPECT_EQ(pattern({.exact = {"b.TillTest#old[1]"}}), "b.TillTest,b.TillTest$*");
  EXPECT_EQ(pattern({.only = {"/r/src/test/java/b"}}), "b.TillTest,b.TillTest$*");
  EXPECT_EQ(pattern({.only = {"ShopTest.plain"}}), "a.ShopTest,a.ShopTest$*");
  EXPECT_EQ(pattern({.only = {"TillTest"}, .required = {"inherited"}}), "");
}

RC_GTEST_PROP(JavaSources, FindNoMoreTestsThanAnnotations, ()) {
  static const auto kParser = syntax::Parser::Shared();
  const bool is_java = *rc::gen::arbitrary<bool>();
  const std::string test = is_java ? "@Test void t() {" : "@Test fun t() {";
  const auto pieces = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
      "class A {", test, "}", "(", ")", "\"", "\"\"\"", "'", "\\", "/*", "//", "\n"));
  std::string source;
  for (const std::string& piece : pieces) source += piece;
  RC_ASSERT(std::ssize(ReadDeclarations(is_java ? "A.java" : "A.kt", source).tests) <=
            std::ranges::count(pieces, test));
}

}  // namespace
}  // namespace patchvet::jvm
