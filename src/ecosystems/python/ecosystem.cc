#include "project/ecosystem.h"

namespace patchvet::python {

[[gnu::weak]] std::span<const syntax::Language> Languages();
[[gnu::weak]] const FileConventions& Files();
[[gnu::weak]] std::span<const PackageIndex> Indexes();
[[gnu::weak]] std::span<const Linter> Linters();
[[gnu::weak]] std::span<const ToolchainKind> Toolchains();
[[gnu::weak]] std::span<const PackageManager> Managers();
[[gnu::weak]] std::span<const RunnerKind> Runners();
std::span<const EvalSupport> Evaluation();

Ecosystem Describe() {
  return {.name = "python",
          .languages = Languages,
          .files = Files,
          .indexes = Indexes,
          .linters = Linters,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .evaluation = Evaluation};
}

}  // namespace patchvet::python
