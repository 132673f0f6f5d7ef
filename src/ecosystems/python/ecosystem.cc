#include "project/ecosystem.h"

#include "project/error_conventions.h"

namespace patchvet::python {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const PackageIndex> Indexes();
std::span<const Linter> Linters();
std::span<const ToolchainKind> Toolchains();
std::span<const PackageManager> Managers();
std::span<const RunnerKind> Runners();
std::span<const EvalSupport> Evaluation();
std::span<const Planner> Planning();

std::span<const ErrorConventions> Errors() {
  static const ErrorConventions kErrors[] = {
      {.common_exceptions =
           "AttributeError ImportError IndexError KeyError ModuleNotFoundError NameError "
           "NotImplementedError OSError OverflowError RecursionError RuntimeError StopIteration "
           "TypeError UnboundLocalError ValueError ZeroDivisionError"}};
  return kErrors;
}

Ecosystem Describe() {
  return {.name = "python",
          .languages = Languages,
          .files = Files,
          .indexes = Indexes,
          .linters = Linters,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .errors = Errors,
          .evaluation = Evaluation,
          .planners = Planning};
}

}  // namespace patchvet::python
