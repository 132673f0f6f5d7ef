#include "toolchain/toolchain_kind.h"

namespace patchvet::native {

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "native",
      // LeakSanitizer needs ptrace, and would fail every sanitized program at its exit.
      .env = {"LSAN_OPTIONS=detect_leaks=0"},
      .translations = {{{".pb.cc", ".pb.h"}, {".proto"}}},
  }};
  return kToolchains;
}

}  // namespace patchvet::native
