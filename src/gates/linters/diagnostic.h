// What linters report, and the two formats that many of them share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/v1/run.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

struct Diagnostic {
  enum class Doubt {
    kNone,
    // The tool cannot find a package or header, which may only be a gap in this installation.
    kMissingImport,
    // Such a gap in the same file would explain this diagnostic too.
    kFollowsFromImports,
  };

  std::string path;  // As printed at first; from the tree's root once the run is read.
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t end_line = 0;
  uint32_t end_column = 0;
  std::string code;
  std::string message;
  v1::Severity::Value severity = v1::Severity::ERROR;
  std::optional<v1::Failure::Value> failure;  // Default: the linter's own.
  Doubt doubt = Doubt::kNone;
  // The tool could not look past this problem, so there may be more than it printed.
  bool stops_analysis = false;
  std::string source_line;  // Filled in when the run is read.
};

// Lines of the form `path:line[:column]: message` or `path(line,column): message`. A level before
// the message and a "[code]" after it are taken off. Notes and all other lines are left out.
std::vector<Diagnostic> ParseDiagnosticLines(std::string_view output);

// The failing results of a SARIF log. Empty if `output` is not one.
std::optional<std::vector<Diagnostic>> ParseSarifResults(std::string_view output);

// Either of the two, from a tool of which nothing more is known.
std::vector<Diagnostic> ParseAnyReport(const v1::RunResult& run);

}  // namespace patchvet
