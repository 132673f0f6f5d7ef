#include "project/ecosystem.h"

#include "project/error_conventions.h"

namespace patchvet::ruby {

std::span<const syntax::Language> Languages();
const FileConventions& Files();
std::span<const PackageIndex> Indexes();
std::span<const ToolchainKind> Toolchains();
std::span<const PackageManager> Managers();
std::span<const RunnerKind> Runners();

std::span<const ErrorConventions> Errors() {
  static const ErrorConventions kErrors[] = {
      {.common_exceptions =
           "ArgumentError FrozenError LoadError NameError NoMethodError SystemStackError",
       .not_downloaded = {"Bundler::GemNotFound|Could not find gem '"}}};
  return kErrors;
}

Ecosystem Describe() {
  return {.name = "ruby",
          .languages = Languages,
          .files = Files,
          .indexes = Indexes,
          .toolchains = Toolchains,
          .managers = Managers,
          .runners = Runners,
          .errors = Errors};
}

}  // namespace patchvet::ruby
