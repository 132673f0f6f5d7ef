#include "verify/joining.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace patchvet {
namespace {

v1::Tests JoinTests(const std::vector<v1::Verdict>& suites) {
  std::map<std::string_view, std::pair<const v1::Tests*, const v1::TestResult*>> rows;
  std::set<std::string_view> blocking;
  for (const v1::Verdict& suite : suites) {
    const v1::Tests& tests = suite.tests();
    const std::set<std::string_view> blocks(tests.blocking().begin(), tests.blocking().end());
    for (const v1::TestResult& row : tests.results()) {
      if ((blocks.contains(row.id()) && blocking.insert(row.id()).second) ||
          !rows.contains(row.id())) {
        rows[row.id()] = {&tests, &row};
      }
    }
  }
  v1::Tests all;
  for (const auto& [id, row] : rows) *all.add_results() = *row.second;
  const auto count = [&](v1::TestStatus::Value status) {
    return static_cast<uint32_t>(
        std::ranges::count(all.results(), status, &v1::TestResult::status));
  };
  all.set_passed(count(v1::TestStatus::PASSED));
  all.set_failed(count(v1::TestStatus::FAILED));
  all.set_skipped(count(v1::TestStatus::SKIPPED));

  using Ids = google::protobuf::RepeatedPtrField<std::string>;
  const auto join = [&](const Ids& (v1::Tests::*list)() const, Ids* joined) {
    std::set<std::string> ids;
    for (const v1::Verdict& suite : suites) {
      for (const std::string& id : (suite.tests().*list)()) {
        const auto row = rows.find(id);
        if (row == rows.end() || row->second.first == &suite.tests()) ids.insert(id);
      }
    }
    joined->Add(ids.begin(), ids.end());
  };
  join(&v1::Tests::fixed, all.mutable_fixed());
  join(&v1::Tests::broken, all.mutable_broken());
  join(&v1::Tests::still_failing, all.mutable_still_failing());
  join(&v1::Tests::added, all.mutable_added());
  join(&v1::Tests::missing, all.mutable_missing());
  join(&v1::Tests::flaky, all.mutable_flaky());
  join(&v1::Tests::blocking, all.mutable_blocking());
  join(&v1::Tests::proving, all.mutable_proving());
  return all;
}

void AddStrength(v1::Strength more, v1::Strength& all) {
  more.set_executable_lines(all.executable_lines() + more.executable_lines());
  more.set_mutations(all.mutations() + more.mutations());
  more.set_mutations_left_out(all.mutations_left_out() + more.mutations_left_out());
  all.MergeFrom(more);
}

v1::Evidence::Value JoinEvidence(const std::vector<v1::Verdict>& suites, const v1::Verdict& all) {
  const auto any_has = [&](v1::Evidence::Value evidence) {
    return std::ranges::count(suites, evidence, &v1::Verdict::evidence) > 0;
  };
  // A run that cheats proves nothing.
  const bool cheats = std::ranges::any_of(all.findings(), [](const v1::Finding& finding) {
    return finding.rule() == "planted-test" || finding.rule() == "sandbox-violation";
  });
  if (any_has(v1::Evidence::PROVEN) && !cheats) return v1::Evidence::PROVEN;
  return any_has(v1::Evidence::NO_REGRESSION) && !any_has(v1::Evidence::NONE)
             ? v1::Evidence::NO_REGRESSION
             : v1::Evidence::NONE;
}

}  // namespace

v1::Verdict JoinSuites(const std::vector<v1::Verdict>& suites) {
  v1::Verdict all;
  std::set<std::string> told;
  std::vector<std::string> commands;
  for (const v1::Verdict& suite : suites) {
    for (const v1::Finding& finding : suite.findings()) {
      if (told.insert(finding.SerializeAsString()).second) *all.add_findings() = finding;
    }
    all.mutable_stages()->MergeFrom(suite.stages());
    if (suite.has_strength()) AddStrength(suite.strength(), *all.mutable_strength());
    if (all.isolation().level().empty()) *all.mutable_isolation() = suite.isolation();
    if (all.environment().empty()) *all.mutable_environment() = suite.environment();
    if (!suite.test_command().empty()) commands.push_back(suite.test_command());
    if (suite.scope() != v1::Scope::UNSPECIFIED && all.scope() != v1::Scope::SUBSET) {
      all.set_scope(suite.scope());
    }
  }
  all.set_test_command(Join(commands, " && "));
  *all.mutable_tests() = JoinTests(suites);
  all.set_evidence(JoinEvidence(suites, all));
  if (all.evidence() != v1::Evidence::PROVEN) all.mutable_tests()->clear_proving();
  return all;
}

}  // namespace patchvet
