#include "base/path.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet::node {
namespace {

std::optional<Installation> RecogniseNode(const InstalledProgram& program) {
  if (BaseName(program.path) != "node") {
    const size_t start = program.path.find("/node_modules/");
    if (start == std::string::npos) return std::nullopt;
    return Installation{.host_paths = {program.path.substr(0, start) + "/node_modules"},
                        .needs = {"node"}};
  }
  Installation installation = program.Parts({"bin/node", "include/node", "lib/node_modules"});
  if (program.PrefixHas("include/node")) installation.host_paths.push_back(program.bin);
  // Conda's build loads its libraries from beside it.
  if (program.PrefixHas("conda-meta")) installation.host_paths.push_back(program.prefix + "/lib");
  return installation;
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "node",
      .programs = {"npm", "node", "npx", "pnpm", "yarn"},
      .manifest = "package.json",
      .recognise = RecogniseNode,
      .dependencies = {.folders = {"node_modules"},
                       .programs = ".bin",
                       .needs = "node",
                       .record = ".package-lock.json",
                       .beside_each_manifest = true},
      .translations = {{{".js", ".mjs", ".cjs", ".d.ts"},
                        {".ts", ".tsx", ".jsx", ".mts", ".cts", ".coffee"}},
                       {{"_pb.js"}, {".proto"}}},
      .build_scripts = {"package.json"},
  }};
  return kToolchains;
}

}  // namespace patchvet::node
