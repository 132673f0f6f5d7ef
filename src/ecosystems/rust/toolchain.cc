#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/rust/cargo_runner.h"
#include "toolchain/installed_tools.h"

namespace patchvet::rust {
namespace {

std::string RustupHome() {
  const std::string home = HostVariable("RUSTUP_HOME");
  return home.empty() ? JoinPath(HostVariable("HOME"), ".rustup") : home;
}

std::optional<Installation> RecogniseRust(const InstalledProgram& program) {
  const bool in_cargo_home = BaseName(program.prefix) == ".cargo" ||
                             program.prefix == HostVariable("CARGO_HOME") ||
                             IsWithin(program.prefix, "/usr");
  const std::string home = RustupHome();
  if (in_cargo_home && Exists(program.bin + "/rustup") && IsFolder(home + "/toolchains")) {
    return Installation{.host_paths = {program.bin, home},
                        .program_folder = program.bin,
                        .env = {"RUSTUP_HOME=" + home, "RUSTUP_AUTO_INSTALL=0"}};
  }
  if (!program.PrefixHas("lib/rustlib")) return std::nullopt;
  return program.Parts({"bin", "lib", "libexec"});
}

std::string CargoBehindRustup(const InstalledProgram& program) {
  if (!Exists(program.bin + "/rustup")) return "";
  const Document settings =
      ParseToml(ReadFile(RustupHome() + "/settings.toml").value_or("")).value_or(Document());
  const std::vector<std::string> found = PathsMatching(
      RustupHome(), fmt::format("toolchains/{}*/bin/cargo", settings["default_toolchain"].text));
  return found.empty() ? "" : found[0];
}

// Any release is stable enough. A pin must remain all the same, or rustup would look for that name.
std::string ReadRustPin(std::string_view written) {
  return written.starts_with("stable") || written == "latest" ? ">=1" : std::string(written);
}

ToolRequests RequestedRust(const FileTree& tree, const std::string& folder) {
  ToolRequests requests;
  for (std::string_view above = folder;; above = Parent(above)) {
    for (const char* name : {"rust-toolchain", "rust-toolchain.toml"}) {
      const std::string text = DecodeSavedText(ContentOf(tree, JoinPath(above, name)));
      const std::optional<Document> toml = ParseToml(text);
      const std::string_view channel =
          toml ? Trim((*toml)["toolchain"]["channel"].text) : Trim(text);
      requests.push_back({.pin = ReadRustPin(channel), .source = name});
    }
    const Document manifest =
        ParseToml(ContentOf(tree, JoinPath(above, "Cargo.toml"))).value_or(Document());
    for (const Document* package : {&manifest["package"], &manifest["workspace"]["package"]}) {
      std::string oldest = (*package)["rust-version"].text;
      if (oldest.empty() && (*package)["edition"].text == "2024") oldest = "1.85";
      if (!oldest.empty()) requests.push_back({.range = ">=" + oldest, .source = "Cargo.toml"});
    }
    if (above.empty()) return requests;
  }
}

constexpr std::string_view kInstallWithRustup = R"sh(
RUSTUP_HOME=$prefix "$manager" toolchain install --no-self-update --profile minimal \
  "$(echo "$version" | sed s/latest/stable/)"
)sh";

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "rust",
      .programs = {"cargo", "rustc"},
      .manifest = "Cargo.toml",
      .recognise = RecogniseRust,
      .kept_builds = BuildsOfLinter,
      .tools = {{.program = "cargo",
                 .companions = {"rustc", "rustdoc"},
                 .package = "rust",
                 .names = {"rust"},
                 .places = {"$RUSTUP_HOME/toolchains/*", "~/.rustup/toolchains/*"},
                 .version_in_path = "lib/libLLVM*-rust-*",
                 .series = 2,
                 .is_language = true,
                 .marks = {"Cargo.toml"},
                 .read_pin = ReadRustPin,
                 .requests = RequestedRust,
                 .behind_proxy = CargoBehindRustup,
                 .installers = {{"rustup", kInstallWithRustup, {"toolchains/*/bin"}}}}},
  }};
  return kToolchains;
}

}  // namespace patchvet::rust
