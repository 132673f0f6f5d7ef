#include "project/ecosystem.h"

namespace patchvet::native {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const Linter> Linters();
std::span<const ToolchainKind> Toolchains();
std::span<const RunnerKind> Runners();
std::span<const Planner> Planners();

Ecosystem Describe() {
  return {.name = "native",
          .languages = Languages,
          .files = Files,
          .linters = Linters,
          .toolchains = Toolchains,
          .runners = Runners,
          .planners = Planners};
}

}  // namespace patchvet::native
