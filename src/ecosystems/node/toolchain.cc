#include <re2/re2.h>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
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

std::string VersionOfNode(const InstalledProgram& program) {
  static const LazyRE2 kNumbers = {
      R"(NODE_MAJOR_VERSION (\d+)\s+#define NODE_MINOR_VERSION (\d+)\s+#define NODE_PATCH_VERSION (\d+))"};
  const std::string header = ReadFile(program.prefix + "/include/node/node_version.h").value_or("");
  std::string major;
  std::string minor;
  std::string patch;
  return RE2::PartialMatch(header, *kNumbers, &major, &minor, &patch)
             ? fmt::format("{}.{}.{}", major, minor, patch)
             : "";
}

// Releases with long-term support have names, which go by the alphabet from Argon, version 4.
std::string ReadNodePin(std::string_view written) {
  const std::string pin = AsciiLower(written);
  if (pin.size() > 4 && pin.starts_with("lts/") && pin[4] >= 'a' && pin[4] <= 'z')
    return std::to_string(4 + 2 * (pin[4] - 'a'));
  return pin.starts_with("lts")
             ? ""
             : pin.substr(std::min(pin.find_first_of("0123456789^~><"), pin.size()));
}

// A package of a workspace must also suit the root's tools.
ToolRequests RequestedNode(const FileTree& tree, const std::string& folder) {
  ToolRequests requests;
  for (std::string_view above = folder;; above = Parent(above)) {
    const Document json =
        ParseJson(ContentOf(tree, JoinPath(above, "package.json"))).value_or(Document());
    requests.push_back({.range = json["engines"]["node"].text,
                        .pin = json["volta"]["node"].text,
                        .source = "package.json"});
    const Document& runtimes = json["devEngines"]["runtime"];
    for (const Document* runtime : {&runtimes, &runtimes.At(0)}) {
      if ((*runtime)["name"].text == "node")
        requests.push_back({.pin = (*runtime)["version"].text, .source = "package.json"});
    }
    if (above.empty()) return requests;
  }
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "node",
      .programs = {"npm", "node", "npx", "pnpm", "yarn", "bun", "bunx"},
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
      .tools = {{.program = "node",
                 .companions = {"npm", "npx"},
                 .package = "nodejs",
                 .names = {"node", "nodejs"},
                 .places = {"$NVM_DIR/versions/node/*", "~/.nvm/versions/node/*",
                            "~/.config/nvm/versions/node/*", "~/.nodenv/versions/*",
                            "~/.volta/tools/image/node/*",
                            "~/.local/share/fnm/node-versions/*/installation",
                            "/usr/local/n/versions/node/*", "$RUNNER_TOOL_CACHE/node/*/*"},
                 .version = VersionOfNode,
                 .is_language = true,
                 .marks = {"package.json"},
                 .pin_files = {".nvmrc", ".node-version"},
                 .read_pin = ReadNodePin,
                 .requests = RequestedNode}},
  }};
  return kToolchains;
}

}  // namespace patchvet::node
