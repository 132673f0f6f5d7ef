#include "project/file_conventions.h"

namespace patchvet::jvm {
namespace {

bool DefinesTestClass(std::string_view /*path*/, std::string_view text) {
  static const LazyRE2 kTest = {
      R"((?m)^[ \t]*@([\w.]+\.)?(Parameterized|Repeated)?Test(Factory)?\b|\bextends (TestCase|Specification)\b)"};
  static const LazyRE2 kAbstract = {R"((?m)^(public )?(abstract class|@?interface) )"};
  return Finds(kTest, text) && !Finds(kAbstract, text);
}

constexpr Notation kNotations[] = {
    {".java .kt .kts .scala .groovy .gradle", "//", "/*", "*/", R"(""")"}};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".java .kt .scala .groovy",
      .manifests = "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
      .lock_files = "gradle.lockfile",
      .install_settings =
          ".mvn/* *.gradle *.gradle.kts gradle.properties *.versions.toml "
          "gradle-wrapper.properties versions.props",
      .build_folders = "target",
      .build_markers = "maven-status",
      .layout = {.source = "/src/main/",
                 .tests = "/src/test/ /src/it/",
                 .resources = "/resources/"},
      .tests =
          {.defines = DefinesTestClass,
           .library = {R"((?m)^import (static )?org\.(junit|testng|assertj)\b)"},
           .tool_manifest = {R"((?m)^\s{0,4}<groupId>(junit|org\.(junit|testng|assertj|mockito)))"
                             R"([\w.]*</groupId>\s*<artifactId>[^<]*</artifactId>\s*)"
                             R"(<version>[^<]*</version>\s*<(name|packaging)>)"},
           .annotations = "@Test @ParameterizedTest"},
      .imports = {.dotted = true},
      .notations = kNotations,
      .style = {.named = {R"((?i)\bjava\b)"},
                .version = {R"(<(?:maven\.compiler\.)?(?:release|source)>([\d.]+)<)"},
                .error = {R"(throw new (\w+))"},
                .property_tools = "jqwik",
                .test_place = "a new class src/test/java/NAMETest.java for JUnit"},
  };
  return kFiles;
}

}  // namespace patchvet::jvm
