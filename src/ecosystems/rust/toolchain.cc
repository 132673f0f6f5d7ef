#include "base/file_system.h"
#include "base/path.h"
#include "ecosystems/rust/cargo_runner.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet::rust {
namespace {

std::optional<Installation> RecogniseRust(const InstalledProgram& program) {
  const bool in_cargo_home = BaseName(program.prefix) == ".cargo" ||
                             program.prefix == HostVariable("CARGO_HOME") ||
                             IsWithin(program.prefix, "/usr");
  std::string home = HostVariable("RUSTUP_HOME");
  if (home.empty()) home = JoinPath(HostVariable("HOME"), ".rustup");
  if (in_cargo_home && Exists(program.bin + "/rustup") && IsFolder(home + "/toolchains")) {
    return Installation{.host_paths = {program.bin, home},
                        .program_folder = program.bin,
                        .env = {"RUSTUP_HOME=" + home, "RUSTUP_AUTO_INSTALL=0"}};
  }
  if (!program.PrefixHas("lib/rustlib")) return std::nullopt;
  return program.Parts({"bin", "lib", "libexec"});
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "rust",
      .programs = {"cargo", "rustc"},
      .manifest = "Cargo.toml",
      .recognise = RecogniseRust,
      .kept_builds = BuildsOfLinter,
  }};
  return kToolchains;
}

}  // namespace patchvet::rust
