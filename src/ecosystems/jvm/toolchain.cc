#include "toolchain/toolchain_kind.h"

namespace patchvet::jvm {
namespace {

std::optional<Installation> RecogniseJdk(const InstalledProgram& program) {
  // Conda's JDK 8 has no `release`.
  const bool is_jdk = program.PrefixHas("release") || program.PrefixHas("jre/lib/rt.jar");
  if (!is_jdk || !program.PrefixHas("bin/java")) return std::nullopt;
  return Installation{.host_paths = {program.prefix},
                      .program_folder = program.bin,
                      .env = {"JAVA_HOME=" + program.prefix}};
}

std::optional<Installation> RecogniseMaven(const InstalledProgram& program) {
  if (!program.PrefixHas("bin/m2.conf")) return std::nullopt;
  Installation installation = program.Parts({"bin", "boot", "lib", "conf/logging"});
  installation.needs = {"java"};
  return installation;
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {
      {.name = "java",
       .programs = {"java"},
       .recognise = RecogniseJdk,
       .translations = {{{".class"}, {".java", ".kt", ".scala"}}},
       .archives = {".class", ".jar"}},
      {.name = "maven",
       .programs = {"mvn", "mvnw"},
       .manifest = "pom.xml",
       .recognise = RecogniseMaven},
  };
  return kToolchains;
}

}  // namespace patchvet::jvm
