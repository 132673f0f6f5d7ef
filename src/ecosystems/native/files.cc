#include "base/path.h"
#include "project/file_conventions.h"
#include "syntax/tree.h"

namespace patchvet::native {
namespace {

bool DefinesTestMacros(std::string_view path, std::string_view text) {
  static const LazyRE2 kTest = {R"((?m)^(TEST(_F|_P|_CASE)?|SCENARIO|BOOST_AUTO_TEST_CASE) ?\()"};
  return !Extension(path).starts_with(".h") && Finds(kTest, text);
}

// "Suite.Name" of GoogleTest's `TEST(Suite, Name)`.
std::string TitleOfTest(syntax::Node node) {
  if (!node.Is("function_definition")) return "";
  const syntax::Node declarator = node.Child("declarator");
  const std::vector<syntax::Node> names = declarator.Child("parameters").Children();
  const bool is_test =
      declarator.Child("declarator").text().starts_with("TEST") && names.size() == 2;
  return is_test ? fmt::format("{}.{}", names[0].text(), names[1].text()) : "";
}

constexpr Notation kNotations[] = {
    {".c .h .cc .cpp .cxx .hh .hpp .hxx .cu", "//", "/*", "*/", "", true},
    {.extensions = ".cmake CMakeLists.txt", .line_comment = "#", .scan_is_reliable = false},
};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".c .cc .cpp .cxx",
      .compiled_sources = ".c .cc .cpp .cxx .h .hh .hpp .f90 .cu",
      .manifests = "CMakeLists.txt meson.build",
      .manifests_are_build_scripts = true,
      .install_settings = "conanfile.txt conanfile.py vcpkg.json",
      .build_settings = "*.cmake meson.build meson.options meson_options.txt",
      .build_markers = "CMakeCache.txt",
      .tests =
          {.defines = DefinesTestMacros,
           .library = {R"((?m)^#include [<"](gtest|gmock|catch2)/)"},
           .tool_manifest = {R"((?i)project\(\s*)"
                             R"((googletest\S*|gtest|gmock|catch2|doctest|unity|cmocka)[\s)])"},
           .platform_constraint =
               {R"((?i)\A([^\n]*[_.-])?(win(32|64|dows)?|msvc|darwin|apple|mac(os)?|osx|\w*bsd|)"
                R"(solaris|aix|android|ios|arm(64)?|aarch64|neon|ppc\w*|riscv\w*|wasm)[_.-]|)"
                R"(#\s*include <windows\.h>)"},
           .program_mark = " main(",
           .title_of = TitleOfTest},
      .notations = kNotations,
      .style = {.named = {R"((?i)c\+\+|\bcmake\b)"},
                .language = "cpp",
                .version = {R"(CXX_STANDARD (\d+))"},
                .error = {R"(throw ([\w:]+)\()"},
                .property_tools = "rapidcheck",
                .test_place = "a test file that CMake builds already",
                .new_test_files_run = false},
  };
  return kFiles;
}

}  // namespace patchvet::native
