#include <re2/re2.h>

#include "base/file_system.h"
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

// Without `init.d`, whose scripts may hold credentials.
std::optional<Installation> RecogniseGradle(const InstalledProgram& program) {
  if (!program.PrefixHas("bin/gradle") || !program.PrefixHas("lib/plugins")) return std::nullopt;
  Installation installation = program.Parts({"bin", "lib"});
  installation.needs = {"java"};
  return installation;
}

// "8.0.392" of "temurin-8.0.392+8" and of "1.8.0_392".
std::string ReadJdkVersion(std::string_view written) {
  static const LazyRE2 kVersion = {R"((?:^|[\s"-])(?:1\.)?(\d+(?:\.\d+)*)(?:_(\d+))?)"};
  std::string version;
  std::string update;
  RE2::PartialMatch(written, *kVersion, &version, &update);
  return update.empty() ? version : version + '.' + update;
}

std::string JdkVersion(const InstalledProgram& program) {
  static const LazyRE2 kLine = {R"((?m)^JAVA_VERSION=(.*))"};
  for (const char* name : {"/release", "/../release"}) {
    std::string written;
    if (RE2::PartialMatch(ReadFile(program.prefix + name).value_or(""), *kLine, &written)) {
      return ReadJdkVersion(written);
    }
  }
  return program.PrefixHas("jre/lib/rt.jar") ? "8" : "";
}

// Any vendor's JDK of that release will do.
std::string ReadJdkPin(std::string_view written) {
  const std::string version = ReadJdkVersion(written);
  return version.substr(0, version.find('.'));
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {
      {.name = "java",
       .programs = {"java"},
       .recognise = RecogniseJdk,
       .translations = {{{".class"}, {".java", ".kt", ".scala"}}},
       .archives = {".class", ".jar"},
       .tools = {{.program = "java",
                  .companions = {"javac", "jar"},
                  .package = "openjdk",
                  .names = {"java"},
                  .places = {"$JAVA_HOME", "/usr/lib/jvm/*", "~/.sdkman/candidates/java/*",
                             "~/.jdks/*", "~/.gradle/jdks/*"},
                  .version = JdkVersion,
                  .is_language = true,
                  .pin_files = {".java-version"},
                  .read_pin = ReadJdkPin}}},
      {.name = "maven",
       .programs = {"mvn", "mvnw"},
       .manifest = "pom.xml",
       .recognise = RecogniseMaven,
       .tools = {{.program = "mvn",
                  .package = "maven",
                  .names = {"maven"},
                  .places = {"~/.sdkman/candidates/maven/*", "~/.m2/wrapper/dists/*/*",
                             "~/.m2/wrapper/dists/*/*/apache-maven-*"},
                  .version_in_path = "lib/maven-core-*",
                  .series = 2}}},
      {.name = "gradle",
       .programs = {"gradle", "gradlew"},
       .recognise = RecogniseGradle,
       .build_scripts = {"*.gradle", "*.gradle.kts"},
       .tools = {{.program = "gradle",
                  .package = "gradle",
                  .names = {"gradle"},
                  .places = {"~/.gradle/wrapper/dists/*/*/gradle-*",
                             "$GRADLE_USER_HOME/wrapper/dists/*/*/gradle-*",
                             "~/.sdkman/candidates/gradle/*"},
                  .version_in_path = "lib/gradle-launcher-*"}}},
  };
  return kToolchains;
}

}  // namespace patchvet::jvm
