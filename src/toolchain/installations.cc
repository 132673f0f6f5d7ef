#include "toolchain/installations.h"

#include "base/file_system.h"
#include "base/path.h"

namespace patchvet {
namespace {

struct Program {
  std::string path;
  std::string bin;
  std::string prefix;

  bool PrefixHas(std::string_view name) const { return Exists(JoinPath(prefix, name)); }

  Installation Parts(std::initializer_list<std::string_view> names) const {
    Installation installation{.program_folder = bin};
    for (const std::string_view name : names) {
      if (PrefixHas(name)) installation.host_paths.push_back(JoinPath(prefix, name));
    }
    return installation;
  }
};

std::optional<Installation> Rustup(const Program& program) {
  const bool in_cargo_home = BaseName(program.prefix) == ".cargo" ||
                             program.prefix == HostVariable("CARGO_HOME") ||
                             IsWithin(program.prefix, "/usr");
  if (!in_cargo_home || !Exists(program.bin + "/rustup")) return std::nullopt;
  std::string home = HostVariable("RUSTUP_HOME");
  if (home.empty()) home = JoinPath(HostVariable("HOME"), ".rustup");
  if (!IsFolder(home + "/toolchains")) return std::nullopt;
  return Installation{.host_paths = {program.bin, home},
                      .program_folder = program.bin,
                      .env = {"RUSTUP_HOME=" + home, "RUSTUP_AUTO_INSTALL=0"}};
}

std::optional<Installation> Rust(const Program& program) {
  if (!program.PrefixHas("lib/rustlib")) return std::nullopt;
  return program.Parts({"bin", "lib", "libexec"});
}

std::optional<Installation> Go(const Program& program) {
  if (!program.PrefixHas("src/runtime") || !program.PrefixHas("pkg/tool")) return std::nullopt;
  return Installation{.host_paths = {program.prefix}, .program_folder = program.bin};
}

std::optional<Installation> Java(const Program& program) {
  // Conda's JDK 8 has no `release`.
  const bool is_jdk = program.PrefixHas("release") || program.PrefixHas("jre/lib/rt.jar");
  if (!is_jdk || !program.PrefixHas("bin/java")) return std::nullopt;
  return Installation{.host_paths = {program.prefix},
                      .program_folder = program.bin,
                      .env = {"JAVA_HOME=" + program.prefix}};
}

std::optional<Installation> Maven(const Program& program) {
  if (!program.PrefixHas("bin/m2.conf")) return std::nullopt;
  Installation installation = program.Parts({"bin", "boot", "lib", "conf/logging"});
  installation.needs = {"java"};
  return installation;
}

std::optional<Installation> Node(const Program& program) {
  if (BaseName(program.path) != "node") return std::nullopt;
  Installation installation = program.Parts({"bin/node", "include/node", "lib/node_modules"});
  if (program.PrefixHas("include/node")) installation.host_paths.push_back(program.bin);
  // Conda's build loads its libraries from beside it.
  if (program.PrefixHas("conda-meta")) installation.host_paths.push_back(program.prefix + "/lib");
  return installation;
}

std::optional<Installation> NodePackage(const Program& program) {
  constexpr std::string_view kFolder = "/node_modules";
  const size_t start = program.path.find("/node_modules/");
  if (start == std::string::npos) return std::nullopt;
  return Installation{.host_paths = {program.path.substr(0, start + kFolder.size())},
                      .needs = {"node"}};
}

constexpr std::optional<Installation> (*kKinds[])(const Program&) = {
    Rustup, Rust, Go, Java, Maven, Node, NodePackage,
};

}  // namespace

std::optional<Installation> FindInstallation(const std::string& program) {
  const Program parts{program, std::string(Parent(program)), std::string(Parent(Parent(program)))};
  for (const auto recognise : kKinds) {
    if (auto installation = recognise(parts)) return installation;
  }
  return std::nullopt;
}

}  // namespace patchvet
