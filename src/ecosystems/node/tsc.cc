#include "gates/file_kinds.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

Tools::Command TscCommand(const LintJob& job, const FileTree& /*side*/) {
  // A project made of references has to be built: each part reads what the others emit.
  if (Contains(TextOf(job.input.base, job.folder, "tsconfig.json"), R"("references")")) {
    return {.argv = {"--build", "--force", "--pretty", "false"}};
  }
  return {.argv = {"--noEmit", "--pretty", "false"}};
}

Diagnostic::Doubt DoubtOf(const Diagnostic& diagnostic) {
  const std::string& code = diagnostic.code;
  const bool lacks_package =
      IsOneOf(code, "TS2307 TS2792 TS2882 TS7016") && !Contains(diagnostic.message, "module '.");
  // These suggest installing @types/node and the like.
  const bool lacks_types = IsOneOf(code, "TS2580 TS2581 TS2582 TS2591 TS2592 TS2593 TS2688 TS2875");
  if (lacks_package || lacks_types) return Diagnostic::Doubt::kMissingImport;
  return code.starts_with("TS7") || IsOneOf(code, "TS2304 TS2339 TS2347 TS2503 TS2578 TS18046")
             ? Diagnostic::Doubt::kFollowsFromImports
             : Diagnostic::Doubt::kNone;
}

std::vector<Diagnostic> ParseTsc(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics = ParseDiagnosticLines(run.stdout());
  for (Diagnostic& diagnostic : diagnostics) {
    diagnostic.doubt = DoubtOf(diagnostic);
    // After an error of syntax (TS1xxx) or in the settings, tsc does not check types.
    diagnostic.stops_analysis =
        (diagnostic.code.starts_with("TS1") && diagnostic.code.size() == 6) ||
        diagnostic.path.ends_with(".json");
  }
  return diagnostics;
}

}  // namespace

Linter Tsc() {
  return {.name = "tsc",
          .failure = v1::Failure::TYPE_CHECK,
          .programs = "tsc",
          .settings_files = {"tsconfig*.json"},
          .columns = ColumnUnit::kUtf16,
          .concerns = WithExtension(".ts .mts .cts .tsx"),
          .is_configured_in =
              [](const GateInput& input, std::string_view folder) {
                return BaseHasAny(input, folder, "tsconfig.json");
              },
          .command = TscCommand,
          .parse = ParseTsc};
}

}  // namespace patchvet
