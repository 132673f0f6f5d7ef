#include "ecosystems/go/go_runner.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet::go {
namespace {

std::optional<Installation> RecogniseGo(const InstalledProgram& program) {
  if (!program.PrefixHas("src/runtime") || !program.PrefixHas("pkg/tool")) return std::nullopt;
  return Installation{.host_paths = {program.prefix}, .program_folder = program.bin};
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "go",
      .programs = {"go"},
      .manifest = "go.mod",
      .recognise = RecogniseGo,
      .translations = {{{".pb.go"}, {".proto"}}},
      .kept_builds = BuildCache,
  }};
  return kToolchains;
}

}  // namespace patchvet::go
