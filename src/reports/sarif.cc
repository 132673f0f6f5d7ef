#include <algorithm>
#include <map>
#include <vector>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "base/status.h"
#include "base/text.h"
#include "patchvet/version.h"
#include "reports/ci_formats.h"

namespace patchvet::reports {
namespace {

using Json = nlohmann::json;

std::string AsUri(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool plain = absl::ascii_isalnum(c) || Contains("/-._~", {&c, 1});
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

std::string_view Level(v1::Severity::Value severity) {
  if (severity == v1::Severity::NOTE) return "note";
  return severity == v1::Severity::WARNING || severity == v1::Severity::REVIEW ? "warning"
                                                                               : "error";
}

Json Location(const v1::Finding& finding) {
  // Code scanning shows nothing without a region, so a whole file is its first line.
  Json region = {{"startLine", std::max(finding.line(), 1U)}};
  if (finding.line() != 0) {
    const bool spans_lines = finding.end_line() > finding.line();
    if (spans_lines) region["endLine"] = finding.end_line();
    if (finding.column() != 0) region["startColumn"] = finding.column();
    if (finding.column() != 0 && finding.end_column() > (spans_lines ? 0 : finding.column())) {
      region["endColumn"] = finding.end_column();
    }
  }
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", AsUri(finding.path())}, {"uriBaseId", "%SRCROOT%"}}},
            {"region", region}}}};
}

Json Result(const v1::Finding& finding, size_t rule_index) {
  Json result = {{"ruleId", finding.rule()},
                 {"ruleIndex", rule_index},
                 {"level", Level(finding.severity())},
                 {"message", {{"text", finding.message()}}},
                 {"properties",
                  {{"severity", v1::Severity::Value_Name(finding.severity())},
                   {"failure", v1::Failure::Value_Name(finding.failure())}}}};
  result["locations"] = Json::array({Location(finding)});
  return result;
}

}  // namespace

std::string RenderSarif(const v1::Verdict& verdict, std::string_view folder) {
  constexpr size_t kMostResults = 25'000;  // GitHub refuses a run with more.
  std::vector<v1::Finding> findings = Annotations(verdict, folder);
  findings.resize(std::min(findings.size(), kMostResults));
  std::map<std::string, size_t> rule_indexes;
  Json rules = Json::array();
  Json results = Json::array();
  for (const v1::Finding& finding : findings) {
    const auto [rule, is_new] = rule_indexes.emplace(finding.rule(), rules.size());
    if (is_new) {
      rules.push_back({{"id", finding.rule()}, {"shortDescription", {{"text", finding.rule()}}}});
    }
    results.push_back(Result(finding, rule->second));
  }

  const Json invocation = {{"executionSuccessful", verdict.outcome() != v1::Outcome::INCONCLUSIVE}};
  const Json run = {
      {"tool", {{"driver", {{"name", "patchvet"}, {"version", Version()}, {"rules", rules}}}}},
      {"columnKind", "unicodeCodePoints"},
      {"invocations", Json::array({invocation})},
      {"results", results},
      {"properties",
       {{"outcome", v1::Outcome::Value_Name(verdict.outcome())},
        {"failure", v1::Failure::Value_Name(verdict.failure())}}}};
  const Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}};
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace patchvet::reports
