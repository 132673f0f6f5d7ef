#include "project/ecosystem.h"

#include "ecosystems/jvm/gradle_runner.h"
#include "ecosystems/jvm/maven_runner.h"
#include "project/error_conventions.h"

namespace patchvet::jvm {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const ToolchainKind> Toolchains();
std::span<const PackageManager> Managers();
std::span<const Planner> Planners();

std::span<const RunnerKind> Runners() {
  static const RunnerKind kRunners[] = {MavenKind(), GradleKind()};
  return kRunners;
}

std::span<const ErrorConventions> Errors() {
  static const ErrorConventions kErrors[] = {{.common_exceptions = "NullPointerException"}};
  return kErrors;
}

Ecosystem Describe() {
  return {.name = "jvm",
          .languages = Languages,
          .files = Files,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .errors = Errors,
          .planners = Planners};
}

}  // namespace patchvet::jvm
