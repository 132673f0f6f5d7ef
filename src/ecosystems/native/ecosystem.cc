#include "project/ecosystem.h"

namespace patchvet::native {

[[gnu::weak]] std::span<const syntax::Language> Languages();
[[gnu::weak]] const FileConventions& Files();
[[gnu::weak]] std::span<const Linter> Linters();
[[gnu::weak]] std::span<const ToolchainKind> Toolchains();
[[gnu::weak]] std::span<const RunnerKind> Runners();

Ecosystem Describe() {
  return {.name = "native",
          .languages = Languages,
          .files = Files,
          .linters = Linters,
          .toolchains = Toolchains,
          .runners = Runners};
}

}  // namespace patchvet::native
