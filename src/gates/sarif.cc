#include "gates/sarif.h"

#include <algorithm>
#include <map>
#include <vector>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "base/finding.h"
#include "base/status.h"
#include "base/text.h"

namespace patchvet {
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
  Json result = {
      {"ruleId", finding.rule()},
      {"ruleIndex", rule_index},
      {"level", Level(finding.severity())},
      {"message", {{"text", finding.message().empty() ? finding.rule() : finding.message()}}},
      {"properties",
       {{"severity", v1::Severity::Value_Name(finding.severity())},
        {"failure", v1::Failure::Value_Name(finding.failure())}}}};
  if (!finding.path().empty()) result["locations"] = Json::array({Location(finding)});
  return result;
}

v1::Finding AsFinding(const v1::TestResult& test) {
  const std::string message = fmt::format("{} does not pass. {}", test.id(), test.message());
  FindingFields fields{.rule = "failing-test", .failure = test.failure(), .message = Trim(message)};
  if (!test.frames().empty()) {
    fields.path = test.frames().rbegin()->path();
    fields.line = test.frames().rbegin()->line();
  }
  return MakeFinding(fields);
}

}  // namespace

std::string RenderSarif(const v1::Verdict& verdict, std::string_view tool_version) {
  std::vector<v1::Finding> findings(verdict.findings().begin(), verdict.findings().end());
  // Those are the first few of the blocking tests, which are all listed here.
  std::erase_if(findings,
                [](const v1::Finding& finding) { return finding.rule() == "test-failed"; });
  const auto& blocking = verdict.tests().blocking();
  for (const v1::TestResult& test : verdict.tests().results()) {
    if (std::binary_search(blocking.begin(), blocking.end(), test.id())) {
      findings.push_back(AsFinding(test));
    }
  }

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
      {"tool", {{"driver", {{"name", "patchvet"}, {"version", tool_version}, {"rules", rules}}}}},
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

}  // namespace patchvet
