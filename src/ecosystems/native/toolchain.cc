#include "base/path.h"
#include "syntax/language.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet::native {
namespace {

// These find their modules and macros beside them.
std::optional<Installation> RecogniseBuildTool(const InstalledProgram& program) {
  const std::string_view name = BaseName(program.path);
  const bool is_one = syntax::IsOneOf(name, "autoconf autoreconf automake libtoolize bison cmake");
  if (!is_one || !program.PrefixHas("conda-meta")) return std::nullopt;
  return program.Parts({"bin", "lib", "share"});
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "native",
      .recognise = RecogniseBuildTool,
      // LeakSanitizer needs ptrace, and would fail every sanitized program at its exit.
      .env = {"LSAN_OPTIONS=detect_leaks=0"},
      .translations = {{{".pb.cc", ".pb.h"}, {".proto"}}},
      .tools = {{.program = "cmake",
                 .companions = {"ctest", "cpack"},
                 .package = "cmake",
                 .names = {"cmake"},
                 .version_in_path = "share/cmake-*"},
                {.program = "meson", .package = "meson", .names = {"meson"}},
                {.program = "ninja", .package = "ninja", .names = {"ninja"}},
                {.program = "make", .package = "make"},
                {.program = "autoconf",
                 .companions = {"autoreconf", "autoheader", "autom4te"},
                 .package = "autoconf"},
                {.program = "automake", .companions = {"aclocal"}, .package = "automake"},
                {.program = "libtoolize", .companions = {"libtool"}, .package = "libtool"},
                {.program = "pkg-config", .package = "pkg-config"},
                {.program = "bison", .package = "bison"},
                {.program = "flex", .package = "flex"}},
  }};
  return kToolchains;
}

}  // namespace patchvet::native
