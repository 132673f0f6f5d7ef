#include <re2/re2.h>

#include "base/file_system.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/go/go_runner.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet::go {
namespace {

std::optional<Installation> RecogniseGo(const InstalledProgram& program) {
  if (!program.PrefixHas("src/runtime") || !program.PrefixHas("pkg/tool")) return std::nullopt;
  return Installation{.host_paths = {program.prefix}, .program_folder = program.bin};
}

std::string VersionOfGo(const InstalledProgram& program) {
  static const LazyRE2 kVersion = {R"(^go([\d.]+))"};
  std::string version;
  RE2::PartialMatch(ReadFile(program.prefix + "/VERSION").value_or(""), *kVersion, &version);
  return version;
}

// Both lines name the oldest version to use, but only `go` rules older ones out.
ToolRequests RequestedGo(const FileTree& tree, const std::string& folder) {
  static const LazyRE2 kGo = {R"((?m)^[ \t]*go[ \t]+(\d[\d.]*))"};
  static const LazyRE2 kToolchain = {R"((?m)^[ \t]*toolchain[ \t]+go(\d[\d.]*))"};
  ToolRequests requests;
  for (const char* name : {"go.work", "go.mod"}) {
    const std::optional<std::string> holder = FolderHolding(tree, folder, name);
    if (!holder) continue;
    const std::string text = DecodeSavedText(ContentOf(tree, JoinPath(*holder, name)));
    ToolRequest& request = requests.emplace_back(ToolRequest{.source = name});
    std::string version;
    if (RE2::PartialMatch(text, *kGo, &version)) request.range = ">=" + version;
    if (RE2::PartialMatch(text, *kToolchain, &version)) request.pin = ">=" + version;
  }
  return requests;
}

// Go gets a toolchain as a module, from the user's proxy, and checks its sum.
constexpr std::string_view kSwitchToolchain = R"sh(
case $version in *.*.*) ;; *.*) version=$version.0;; *) exit 1;; esac
GOMODCACHE=$prefix GOFLAGS=-modcacherw GOWORK=off GOTOOLCHAIN=go$version "$manager" version &&
  chmod -R u+w "$prefix" && rm -rf "$prefix/cache"
)sh";

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "go",
      .programs = {"go"},
      .manifest = "go.mod",
      .recognise = RecogniseGo,
      .translations = {{{".pb.go"}, {".proto"}}},
      .kept_builds = BuildCache,
      .tools = {{.program = "go",
                 .companions = {"gofmt"},
                 .package = "go-nocgo",
                 .names = {"go", "golang"},
                 .places = {"/usr/local/go", "/usr/lib/go-*", "~/sdk/go*", "~/.goenv/versions/*",
                            "$GOMODCACHE/golang.org/toolchain@*",
                            "$GOPATH/pkg/mod/golang.org/toolchain@*",
                            "~/go/pkg/mod/golang.org/toolchain@*", "$RUNNER_TOOL_CACHE/go/*/*"},
                 .version = VersionOfGo,
                 .series = 2,
                 .is_language = true,
                 .marks = {"go.mod", "go.work"},
                 .pin_files = {".go-version"},
                 .requests = RequestedGo,
                 .env = {"GOTOOLCHAIN=local"},
                 .installers = {{"go", kSwitchToolchain, {"golang.org/toolchain@*/bin"}}}}},
  }};
  return kToolchains;
}

}  // namespace patchvet::go
