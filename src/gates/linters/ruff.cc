#include "base/document.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

bool IsConfiguredIn(const GateInput& input, std::string_view folder) {
  return BaseHasAny(input, folder, "ruff.toml .ruff.toml") ||
         Contains(TextOf(input.base, folder, "pyproject.toml"), "[tool.ruff");
}

Tools::Command Command(const LintJob& job, const FileTree& side) {
  // A project's settings may turn fixing on, which would hide what was fixed.
  return OnTargets({"check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude",
                    "--output-format=json-lines"},
                   job.FilesIn(side));
}

std::vector<Diagnostic> Parse(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics;
  for (const std::string_view line : Lines(run.stdout())) {
    const Document entry = ParseJson(line).value_or(Document());
    if (!entry["filename"].present) continue;
    const std::string& code = entry["code"].text;
    diagnostics.push_back({.path = entry["filename"].text,
                           .line = entry["location"]["row"].Number(),
                           .column = entry["location"]["column"].Number(),
                           .end_line = entry["end_location"]["row"].Number(),
                           .end_column = entry["end_location"]["column"].Number(),
                           .code = code,
                           .message = entry["message"].text,
                           .stops_analysis = code.empty() || code == "invalid-syntax"});
  }
  return diagnostics;
}

}  // namespace

Linter Ruff() {
  return {.name = "ruff",
          .programs = "ruff",
          .settings_files = {"ruff.toml", ".ruff.toml", "pyproject.toml"},
          .concerns = WithExtension(".py .pyi"),
          .is_configured_in = IsConfiguredIn,
          .command = Command,
          .parse = Parse};
}

}  // namespace patchvet
