#include "project/ecosystem.h"

#include "plan/planner.h"
#include "project/error_conventions.h"

namespace patchvet::node {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const PackageIndex> Indexes();
std::span<const Linter> Linters();
std::span<const ToolchainKind> Toolchains();
std::span<const PackageManager> Managers();
std::span<const RunnerKind> Runners();
std::span<const Planner> Planners();

std::span<const ErrorConventions> Errors() {
  static const ErrorConventions kErrors[] = {
      {.common_exceptions = "RangeError ReferenceError TypeError"}};
  return kErrors;
}

Ecosystem Describe() {
  return {.name = "node",
          .languages = Languages,
          .files = Files,
          .indexes = Indexes,
          .linters = Linters,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .errors = Errors,
          .planners = Planners};
}

}  // namespace patchvet::node
