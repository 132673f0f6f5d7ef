#include "project/ecosystem.h"

namespace patchvet::rust {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const PackageIndex> Indexes();
std::span<const Linter> Linters();
std::span<const ToolchainKind> Toolchains();
std::span<const PackageManager> Managers();
std::span<const RunnerKind> Runners();
std::span<const Planner> Planners();

Ecosystem Describe() {
  return {.name = "rust",
          .languages = Languages,
          .files = Files,
          .indexes = Indexes,
          .linters = Linters,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .planners = Planners};
}

}  // namespace patchvet::rust
