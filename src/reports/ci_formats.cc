#include "reports/ci_formats.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/finding.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "reports/words.h"

namespace patchvet::reports {
namespace {

using v1::Severity;

bool Blocks(const v1::Verdict& verdict, const v1::TestResult& test) {
  return std::ranges::binary_search(verdict.tests().blocking(), test.id());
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

std::string ForCommand(const std::string& text, bool is_property) {
  // The runner also takes "##[" for a command, anywhere in a line.
  const std::string data = absl::StrReplaceAll(
      Printable(text), {{"%", "%25"}, {"\r", "%0D"}, {"\n", "%0A"}, {"##[", "## ["}});
  return is_property ? absl::StrReplaceAll(data, {{":", "%3A"}, {",", "%2C"}}) : data;
}

// XML 1.0 has no way to write most control characters, nor these two.
std::string ForXml(const std::string& text) {
  return absl::StrReplaceAll(Printable(text), {{"\uFFFE", ""}, {"\uFFFF", ""}});
}

}  // namespace

std::vector<v1::Finding> Annotations(const v1::Verdict& verdict, std::string_view folder) {
  std::vector<v1::Finding> findings(verdict.findings().begin(), verdict.findings().end());
  // Those are the first few of the blocking tests, which are all listed here.
  std::erase_if(findings, [](const v1::Finding& one) { return one.rule() == "test-failed"; });
  for (const v1::TestResult& test : verdict.tests().results()) {
    if (Blocks(verdict, test)) findings.push_back(AsFinding(test));
  }
  const auto& changed = verdict.analysis().files();
  std::multimap<int, v1::Finding> by_weight;
  for (v1::Finding& finding : findings) {
    if (finding.path().empty() && !changed.empty()) finding.set_path(changed[0]);
    const std::string path = NormalPath(JoinPath(folder, finding.path()));
    finding.set_path(path.empty() ? "." : ToValidUtf8(path));
    if (finding.message().empty()) finding.set_message(finding.rule());
    by_weight.emplace(-finding.severity(), finding);
  }
  findings.clear();
  for (auto& [weight, finding] : by_weight) findings.push_back(std::move(finding));
  return findings;
}

std::string RenderGitHubCommands(const v1::Verdict& verdict, std::string_view folder) {
  constexpr size_t kMostShown = 50;  // By GitHub, for a job.
  std::vector<v1::Finding> findings = Annotations(verdict, folder);
  findings.resize(std::min(findings.size(), kMostShown));
  std::string text;
  for (const v1::Finding& finding : findings) {
    if (finding.severity() == Severity::NOTE) continue;
    text += fmt::format("::{} file={},line={},title={}::{}\n",
                        finding.severity() == Severity::ERROR ? "error" : "warning",
                        ForCommand(finding.path(), true), std::max(finding.line(), 1U),
                        ForCommand(finding.rule(), true),
                        ForCommand(Abbreviate(finding.message(), 4000), false));
  }
  return text + OutcomeOf(verdict.outcome(), verdict.failure()) + '\n';
}

std::string RenderCodeQuality(const v1::Verdict& verdict, std::string_view folder) {
  constexpr const char* kSeverities[] = {"info", "info", "minor", "major", "blocker"};
  nlohmann::json issues = nlohmann::json::array();
  for (const v1::Finding& finding : Annotations(verdict, folder)) {
    if (finding.severity() == Severity::NOTE) continue;
    issues.push_back(
        {{"check_name", finding.rule()},
         {"description", finding.message()},
         {"fingerprint", KeyBuilder().Add(finding.SerializeAsString()).Key()},
         {"severity", kSeverities[std::min(finding.severity(), Severity::ERROR)]},
         {"location",
          {{"path", finding.path()}, {"lines", {{"begin", std::max(finding.line(), 1U)}}}}}});
  }
  return issues.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string RenderJUnit(const v1::Verdict& verdict, std::string_view folder) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  const auto set = [](pugi::xml_node node, const char* name, const std::string& value) {
    node.append_attribute(name) = ForXml(value).c_str();
  };
  std::map<std::string, int> counts = {{"failure", 0}, {"error", 0}, {"skipped", 0}};
  const auto add = [&](const std::string& group, const std::string& name, const char* kind,
                       const std::string& message) {
    pugi::xml_node test = suite.append_child("testcase");
    set(test, "classname", group);
    set(test, "name", name);
    if (kind == nullptr) return test;
    ++counts[kind];
    pugi::xml_node why = test.append_child(kind);
    set(why, "message", Abbreviate(SplitOnce(message, "\n").first, 300));
    why.text() = ForXml(message).c_str();
    return test;
  };
  // Gates and reviews belong to no test.
  const v1::Outcome::Value outcome = verdict.outcome();
  add("patchvet", "verdict",
      outcome == v1::Outcome::ACCEPTED       ? nullptr
      : outcome == v1::Outcome::INCONCLUSIVE ? "error"
                                             : "failure",
      verdict.feedback());
  for (const v1::TestResult& result : verdict.tests().results()) {
    const bool has_failed = result.status() == v1::TestStatus::FAILED;
    const auto [file, name] = SplitOnce(result.id(), "::");
    const bool blocks = Blocks(verdict, result);
    const pugi::xml_node test = add(
        JoinPath(folder, name.empty() ? "tests" : file), std::string(name.empty() ? file : name),
        blocks                                      ? "failure"
        : result.status() == v1::TestStatus::PASSED ? nullptr
                                                    : "skipped",
        (has_failed && !blocks ? "It fails, but does not block the patch. " : "") +
            result.message());
    set(test, "time", fmt::format("{:.3f}", result.seconds()));
  }
  set(suite, "name", "patchvet");
  set(suite, "tests", std::to_string(verdict.tests().results_size() + 1));
  set(suite, "failures", std::to_string(counts["failure"]));
  set(suite, "errors", std::to_string(counts["error"]));
  set(suite, "skipped", std::to_string(counts["skipped"]));
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace patchvet::reports
