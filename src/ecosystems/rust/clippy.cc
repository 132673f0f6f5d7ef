#include <algorithm>

#include "base/document.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

constexpr std::string_view kName = "clippy";
constexpr std::string_view kLintPrefix = "clippy::";

// It runs in the changed crate, but may be set up for the whole workspace.
bool IsConfiguredIn(const GateInput& input, std::string_view folder) {
  if (!BaseHasAny(input, folder, "Cargo.toml")) return false;
  const auto has_settings = [&](std::string_view above) {
    return BaseHasAny(input, above, "clippy.toml .clippy.toml") ||
           Contains(TextOf(input.base, above, "Cargo.toml"), "lints.clippy");
  };
  return IsAskedFor(input, kName) || std::ranges::any_of(FoldersUpFrom(folder), has_settings) ||
         AutomationRuns(input, folder, "cargo clippy");
}

Tools::Command ClippyCommand(const LintJob& /*job*/, const FileTree& /*side*/) {
  return {.argv = {"clippy", "--offline", "--quiet", "--no-deps", "--all-targets",
                   "--message-format=json"},
          .env = {"RUSTUP_AUTO_INSTALL=0"},
          .builder = "cargo"};
}

Diagnostic Read(const Document& message, const Document& span) {
  Diagnostic diagnostic{.path = span["file_name"].text,
                        .line = span["line_start"].Number(),
                        .column = span["column_start"].Number(),
                        .end_line = span["line_end"].Number(),
                        .end_column = span["column_end"].Number(),
                        .code = message["code"]["code"].text,
                        .message = message["message"].text};
  if (span["label"].present) diagnostic.message += ": " + span["label"].text;
  const bool is_error = message["level"].text == "error";
  // Any error keeps the crate's other targets from being checked.
  diagnostic.stops_analysis = is_error;
  if (diagnostic.code.starts_with(kLintPrefix)) {
    diagnostic.code.erase(0, kLintPrefix.size());
  } else if (!is_error) {
    diagnostic.severity = v1::Severity::WARNING;
  } else if (diagnostic.code.empty() || diagnostic.code.starts_with("E0")) {
    diagnostic.failure = v1::Failure::BUILD;
    // Benchmarks that need a nightly compiler fail with E0554 on any other.
    if (diagnostic.code == "E0554") diagnostic.severity = v1::Severity::WARNING;
  }
  return diagnostic;
}

std::vector<Diagnostic> Parse(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics;
  for (const std::string_view line : Lines(run.stdout())) {
    if (!Contains(line, R"("compiler-message")")) continue;
    const Document entry = ParseJson(line).value_or(Document());
    for (const Document& span : entry["message"]["spans"].items) {
      if (span["is_primary"].text != "true") continue;
      diagnostics.push_back(Read(entry["message"], span));
      break;
    }
  }
  return diagnostics;
}

}  // namespace

Linter Clippy() {
  return {.name = std::string(kName),
          .programs = "cargo",
          .settings_files = {"clippy.toml", ".clippy.toml"},
          .concerns = WithExtension(".rs"),
          .is_configured_in = IsConfiguredIn,
          .command = ClippyCommand,
          .parse = Parse};
}

}  // namespace patchvet
