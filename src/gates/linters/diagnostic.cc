#include "gates/linters/diagnostic.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/url.h"

namespace patchvet {
namespace {

bool IsFailing(const Document& result) {
  const auto in_force = [](const Document& suppression) {
    return !suppression["status"].present || suppression["status"].text == "accepted";
  };
  return (!result["kind"].present || result["kind"].text == "fail") &&
         result["baselineState"].text != "absent" &&
         std::ranges::none_of(result["suppressions"].items, in_force);
}

Diagnostic ReadResult(const Document& result, const Document& run) {
  const Document& location = result["locations"].At(0)["physicalLocation"];
  const Document* artifact = &location["artifactLocation"];
  if (!(*artifact)["uri"].present && (*artifact)["index"].present) {
    artifact = &run["artifacts"].At((*artifact)["index"].Number())["location"];
  }
  const Document& region = location["region"];
  const std::string& code =
      (result["ruleId"].present ? result["ruleId"] : result["rule"]["id"]).text;
  const std::string& text = result["message"]["text"].text;
  const bool is_note = result["level"].text == "note" || result["level"].text == "none";
  std::string_view uri = (*artifact)["uri"].text;
  ConsumePrefix(uri, "file://");
  return {.path = PercentDecode(uri),
          .line = region["startLine"].Number(),
          .column = region["startColumn"].Number(),
          .end_line = region["endLine"].Number(),
          .end_column = region["endColumn"].Number(),
          .code = code,
          .message = text.empty() ? code : text,
          .severity = is_note ? v1::Severity::NOTE : v1::Severity::ERROR};
}

}  // namespace

std::vector<Diagnostic> ParseDiagnosticLines(std::string_view output) {
  static const RE2 kColor(R"(\x1b\[[0-9;]*[mK])");
  static const RE2 kLine(R"((\S.*?)(?::(\d+)(?::(\d+))?|\((\d+),(\d+)\)):\s*)"
                         R"((?:(error|fatal error|warning|note)(?: (\w+))?: )?)"
                         R"((\S.*?)(?:\s+\[([\w./-]+)(?:,[\w.,-]+)?\])?\s*)");
  constexpr size_t kLongestLine = 8000;
  std::string plain(output);
  RE2::GlobalReplace(&plain, kColor, "");

  std::vector<Diagnostic> diagnostics;
  for (const std::string_view text : Lines(plain)) {
    Diagnostic found;
    std::string line, column, other_line, other_column, level, code_before;
    if (!RE2::FullMatch(text.substr(0, kLongestLine), kLine, &found.path, &line, &column,
                        &other_line, &other_column, &level, &code_before, &found.message,
                        &found.code) ||
        level == "note") {
      continue;
    }
    found.line = ParseNumber(line + other_line).value_or(0);
    found.column = ParseNumber(column + other_column).value_or(0);
    if (!code_before.empty()) found.code = code_before;
    diagnostics.push_back(std::move(found));
  }
  return diagnostics;
}

std::optional<std::vector<Diagnostic>> ParseSarifResults(std::string_view output) {
  // Wrappers such as `npm run` print a banner first.
  if (const size_t start = output.find("\n{");
      !Trim(output).starts_with('{') && start != std::string_view::npos) {
    output.remove_prefix(start);
  }
  const std::optional<Document> log = ParseJson(output);
  if (!log || !(*log)["runs"].present) return std::nullopt;
  std::vector<Diagnostic> diagnostics;
  for (const Document& run : (*log)["runs"].items) {
    for (const Document& result : run["results"].items) {
      if (IsFailing(result)) diagnostics.push_back(ReadResult(result, run));
    }
  }
  return diagnostics;
}

std::vector<Diagnostic> ParseAnyReport(const v1::RunResult& run) {
  if (auto results = ParseSarifResults(run.stdout())) return *std::move(results);
  return ParseDiagnosticLines(run.stdout() + "\n" + run.stderr());
}

}  // namespace patchvet
