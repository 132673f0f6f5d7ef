#include "base/document.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

bool HasFlatConfig(const GateInput& input, std::string_view folder) {
  return BaseHasAny(input, folder,
                    "eslint.config.js eslint.config.mjs eslint.config.cjs eslint.config.ts "
                    "eslint.config.mts eslint.config.cts");
}

bool IsConfiguredIn(const GateInput& input, std::string_view folder) {
  return HasFlatConfig(input, folder) ||
         BaseHasAny(input, folder,
                    ".eslintrc .eslintrc.js .eslintrc.cjs .eslintrc.json .eslintrc.yml "
                    ".eslintrc.yaml") ||
         Contains(TextOf(input.base, folder, "package.json"), R"("eslintConfig")");
}

Tools::Command EslintCommand(const LintJob& job, const FileTree& side) {
  Tools::Command command = OnTargets({"--format=json"}, job.FilesIn(side));
  if (!HasFlatConfig(job.input, job.folder)) command.env = {"ESLINT_USE_FLAT_CONFIG=false"};
  return command;
}

Diagnostic Read(const std::string& path, const Document& message) {
  const std::string& rule = message["ruleId"].text;
  const std::string& text = message["message"].text;
  // A parser or a plugin that does not fit the file says more about the set-up than the patch.
  const bool is_fatal = message["fatal"].text == "true";
  const bool is_error =
      message["severity"].Number() == 2 && !is_fatal && !text.starts_with("Definition for rule");
  Diagnostic diagnostic{.path = path,
                        .line = message["line"].Number(),
                        .column = message["column"].Number(),
                        .end_line = message["endLine"].Number(),
                        .end_column = message["endColumn"].Number(),
                        .code = rule,
                        .message = text,
                        .severity = is_error ? v1::Severity::ERROR : v1::Severity::WARNING,
                        .stops_analysis = is_fatal};
  if ((rule.ends_with("/no-unresolved") && !Contains(text, "'.")) ||
      Contains(rule, "/no-missing-")) {
    diagnostic.doubt = Diagnostic::Doubt::kMissingImport;
  }
  return diagnostic;
}

std::vector<Diagnostic> ParseEslint(const v1::RunResult& run) {
  // The project's configuration is a program, and may print before the report.
  const size_t start = run.stdout().rfind("\n[") + 1;
  const Document report =
      ParseJson(std::string_view(run.stdout()).substr(start)).value_or(Document());
  std::vector<Diagnostic> diagnostics;
  for (const Document& file : report.items) {
    for (const Document& message : file["messages"].items) {
      // The notice that a file is ignored has no line.
      if (message["line"].present) diagnostics.push_back(Read(file["filePath"].text, message));
    }
  }
  return diagnostics;
}

}  // namespace

Linter Eslint() {
  return {.name = "eslint",
          .programs = "eslint",
          .settings_files = {"eslint.config.*", ".eslintrc*", ".eslintignore"},
          .columns = ColumnUnit::kUtf16,
          .concerns = WithExtension(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte"),
          .is_configured_in = IsConfiguredIn,
          .command = EslintCommand,
          .parse = ParseEslint};
}

}  // namespace patchvet
