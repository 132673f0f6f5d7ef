#include "base/document.h"
#include "gates/linters/linter.h"

namespace patchvet::node {
namespace {

bool HasFlatConfig(const GateInput& input, std::string_view folder) {
  return HasAnyOf(input.base, folder,
                  "eslint.config.js eslint.config.mjs eslint.config.cjs eslint.config.ts "
                  "eslint.config.mts eslint.config.cts");
}

bool SetsUpEslint(const GateInput& input, std::string_view folder) {
  return HasFlatConfig(input, folder) ||
         Contains(TextOf(input.base, folder, "package.json"), R"("eslintConfig")");
}

Tools::Command EslintCommand(const LintJob& job, const FileTree& side) {
  Tools::Command command = OnTargets({"--format=json"}, job.FilesIn(side));
  if (!HasFlatConfig(job.input, job.folder)) command.env = {"ESLINT_USE_FLAT_CONFIG=false"};
  return command;
}

Diagnostic ReadEslintMessage(const std::string& path, const Document& message) {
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
      if (message["line"].present)
        diagnostics.push_back(ReadEslintMessage(file["filePath"].text, message));
    }
  }
  return diagnostics;
}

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

std::span<const Linter> Linters() {
  static const auto* const kLinters = new std::vector<Linter>{
      {.name = "eslint",
       .programs = "eslint",
       .settings_files = "eslint.config.* .eslintrc* .eslintignore",
       .columns = ColumnUnit::kUtf16,
       .extensions = ".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte",
       .configured_by =
           ".eslintrc .eslintrc.js .eslintrc.cjs .eslintrc.json .eslintrc.yml .eslintrc.yaml",
       .is_configured_in = SetsUpEslint,
       .command = EslintCommand,
       .parse = ParseEslint},
      {.name = "tsc",
       .failure = v1::Failure::TYPE_CHECK,
       .programs = "tsc",
       .settings_files = "tsconfig*.json",
       .columns = ColumnUnit::kUtf16,
       .extensions = ".ts .mts .cts .tsx",
       .configured_by = "tsconfig.json",
       .command = TscCommand,
       .parse = ParseTsc},
  };
  return *kLinters;
}

}  // namespace patchvet::node
