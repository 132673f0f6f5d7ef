#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

bool IsConfiguredIn(const GateInput& input, std::string_view folder) {
  return BaseHasAny(input, folder, "ruff.toml .ruff.toml") ||
         Contains(TextOf(input.base, folder, "pyproject.toml"), "[tool.ruff");
}

Tools::Command RuffCommand(const LintJob& job, const FileTree& side) {
  // A project's settings may turn fixing on, which would hide what was fixed.
  return OnTargets({"check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude",
                    "--output-format=json-lines"},
                   job.FilesIn(side));
}

std::vector<Diagnostic> ParseRuff(const v1::RunResult& run) {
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

// Ruff's default rules grow from release to release, so a project that names no rules may never
// have met those of the installed one.
void SoftenNewDefaults(const LintJob& job, std::vector<Diagnostic>& diagnostics) {
  const auto read = [&](std::string_view name) {
    return ParseToml(TextOf(job.input.base, job.folder, name)).value_or(Document());
  };
  std::vector<std::string> chosen = {"E4", "E7", "E9", "F"};
  for (const Document& top :
       {read("ruff.toml"), read(".ruff.toml"), read("pyproject.toml")["tool"]["ruff"]}) {
    for (const Document* table : {&top, &top["lint"]}) {
      for (const char* key : {"select", "extend", "required-version"}) {
        if ((*table)[key].present) return;
      }
      for (const Document& rule : (*table)["extend-select"].items) chosen.push_back(rule.text);
    }
  }
  static const LazyRE2 kCode = {R"(([A-Z]+)\d+)"};
  for (Diagnostic& diagnostic : diagnostics) {
    std::string group;
    if (!RE2::FullMatch(diagnostic.code, *kCode, &group)) continue;
    // "F" stands for F401 and not for FURB101, but "PL" for PLR1730.
    const auto covers = [&](const std::string& rule) {
      return rule == "ALL" ||
             (diagnostic.code.starts_with(rule) && (rule.starts_with(group) || rule == "PL"));
    };
    if (std::ranges::none_of(chosen, covers)) diagnostic.severity = v1::Severity::WARNING;
  }
}

}  // namespace

Linter Ruff() {
  return {.name = "ruff",
          .programs = "ruff",
          .settings_files = {"ruff.toml", ".ruff.toml", "pyproject.toml"},
          .concerns = WithExtension(".py .pyi"),
          .is_configured_in = IsConfiguredIn,
          .command = RuffCommand,
          .parse = ParseRuff,
          .soften = SoftenNewDefaults};
}

}  // namespace patchvet
