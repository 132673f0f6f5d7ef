#include "project/ecosystem.h"

namespace patchvet::jvm {

[[gnu::weak]] std::span<const syntax::Language> Languages();
[[gnu::weak]] const FileConventions& Files();
[[gnu::weak]] std::span<const ToolchainKind> Toolchains();
[[gnu::weak]] std::span<const PackageManager> Managers();
[[gnu::weak]] std::span<const RunnerKind> Runners();

Ecosystem Describe() {
  return {.name = "jvm",
          .languages = Languages,
          .files = Files,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners};
}

}  // namespace patchvet::jvm
