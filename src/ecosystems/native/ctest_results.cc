// The part of CTestReport that follows one test from its start to its result.
#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/native/ctest_report.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"
#include "runners/tool_run.h"

namespace patchvet::native {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kMostPassedCases = 500'000;

std::string IdOf(const ListedTest& test, std::string_view gtest_case) {
  if (gtest_case.empty() || test.IsOneCase()) return test.id;
  return fmt::format("{}::{}", test.id, ToValidUtf8(gtest_case));
}

v1::TestResult Disabled() {
  v1::TestResult result = ResultWith(TestStatus::SKIPPED, "disabled");
  result.set_exception(std::string(kSkippedByMarker));
  return result;
}

// From what follows the name in CTest's line, such as " ....***Exception: SegFault  0.01 sec".
std::string Verdict(std::string_view status) {
  static const LazyRE2 kNoise = {R"(^[ .]+|\s*[\d.]+ sec$)"};
  static const LazyRE2 kGap = {R"(\*\*\*|\s+)"};
  return std::string(Trim(ReplaceMatches(ReplaceMatches(status, *kNoise, ""), *kGap, " ")));
}

bool RunsItsCases(const ListedTest& test) {
  const auto is_harmless = [](const std::string& word) {
    return word.starts_with("--gtest_") && word != "--gtest_list_tests" &&
           !word.starts_with("--gtest_output") && !word.starts_with("--gtest_flagfile");
  };
  return std::all_of(test.command.begin() + 1, test.command.end(), is_harmless);
}

}  // namespace

CTestReport::Running CTestReport::Prepare(const ListedTest& test) const {
  Running running{.test = &test};
  for (const std::string& word : test.command) {
    const auto found = cases_.find(word);
    if (found == cases_.end() || test.judged_as_a_whole) continue;
    running.cases = &found->second;
    running.program = BaseName(word);
    RE2::Replace(&running.program, R"(_\d+$)", "");
  }
  return running;
}

void CTestReport::OnOutput(Running& running, std::string_view line) {
  constexpr std::string_view kRun = "[ RUN      ] ";
  if (!running.past_preamble) {
    running.past_preamble = line.starts_with("Test timeout computed to be");
    return;
  }
  if (running.cases == nullptr) return running.output.Add(line);

  // A case's own output may end without a line break, or be coloured.
  std::string plain(line);
  if (Contains(line, "\x1b[")) RE2::GlobalReplace(&plain, "\x1b\\[[\\d;]*m", "");
  const auto ends_case = [&](std::string_view tag) {
    const std::string start = fmt::format("[{}] {}", tag, running.running_case);
    return Contains(plain, start + " (") || Contains(plain, start + ", where") ||
           plain.ends_with(start);
  };
  if (running.running_case.empty()) {
    running.saw_summary |= plain.starts_with("[==========]") && Contains(plain, " ran.");
    const size_t start = plain.find(kRun);
    if (start == std::string::npos) {
      if (!plain.starts_with('[')) running.output.Add(plain);
      return;
    }
    running.running_case = Trim(std::string_view(plain).substr(start + kRun.size(), 2000));
    running.output = {};
    running.started = Clock::now();
    running.saw_case = true;
    if (!running.test->IsOneCase()) {
      run_.Announce(IdOf(*running.test, running.running_case),
                    tests_.size() + running.cases->size() - 1);
    }
    return;
  }
  if (ends_case("       OK ")) {
    if (running.passed_cases.size() < kMostPassedCases)
      running.passed_cases.push_back(running.running_case);
    Record(running, running.running_case, ResultWith(TestStatus::PASSED));
  } else if (ends_case("  SKIPPED ")) {
    Record(running, running.running_case, ResultWith(TestStatus::SKIPPED, running.output.text()));
  } else if (ends_case("  FAILED  ")) {
    running.case_failed = true;
    Record(running, running.running_case,
           running.output.Explain(Failure::ASSERTION, "", run_.places()));
  } else {
    return running.output.Add(plain);
  }
  running.running_case.clear();
  running.output = {};
}

void CTestReport::Record(const Running& running, std::string_view gtest_case,
                         v1::TestResult result) {
  result.set_id(IdOf(*running.test, gtest_case));
  result.set_seconds(std::chrono::duration<double>(Clock::now() - running.started).count());
  // Paths in messages are shorter, and the same wherever the tree is.
  RE2::GlobalReplace(result.mutable_message(), RE2::QuoteMeta(run_.environment().root + '/'), "");
  std::optional<std::string> file;
  if (running.cases != nullptr) {
    const auto listed = running.cases->find(std::string(gtest_case));
    if (listed != running.cases->end()) file = run_.places().FileInTree(listed->second.file);
  } else if (!running.test->command.empty()) {
    file = run_.places().FileInTree(
        roles_.project().MainOf(std::string(BaseName(running.test->command[0]))));
  }
  if (file) (*run_.suite().mutable_files())[result.id()] = ToValidUtf8(*file);
  run_.Record(std::move(result));
}

void CTestReport::OnEnd(Running running, std::string_view status) {
  const ListedTest& test = *running.test;
  const std::string verdict = Verdict(status);
  const std::string command = TracedCommand(test.command);
  std::optional<v1::TestResult> failure;
  if (verdict == "Not Run" && build_failure_) {
    // gtest_discover_tests leaves this one test in place of all that the program has.
    hides_unknown_tests_ |= Contains(test.name, "_NOT_BUILT");
    if (!Contains(test.name, "_NOT_BUILT")) run_.AddProblem(test.id, build_failure_->result);
    return;
  }
  if (verdict == "Skipped" || verdict == "Not Run (Disabled)") {
    if (!running.saw_case) {
      Record(running, "",
             verdict == "Skipped" ? ResultWith(TestStatus::SKIPPED, verdict) : Disabled());
    }
    if (running.running_case.empty()) return;
  }
  if (verdict != "Passed") {
    const Failure::Value kind = verdict.starts_with("Timeout")   ? Failure::TIMEOUT
                                : verdict.starts_with("Failed")  ? Failure::ASSERTION
                                : verdict.starts_with("Not Run") ? Failure::EXCEPTION
                                                                 : Failure::CRASH;
    failure = running.output.Explain(
        kind,
        verdict == "Not Run" ? "CTest could not run it: its program, a file or a fixture is missing"
                             : "CTest says: " + verdict,
        run_.places());
    if (kind == Failure::CRASH) AddStack(command, *failure);
  } else if (!running.running_case.empty()) {
    failure = LeftBeforeItsChecks();
    AddStack(command, *failure);
  } else {
    failure = EarlyExitOf(command);
  }
  ForgetStack(command);
  End(std::move(running), std::move(failure));
}

void CTestReport::End(Running running, std::optional<v1::TestResult> failure) {
  if (running.cases == nullptr) {
    return Record(running, "", std::move(failure).value_or(ResultWith(TestStatus::PASSED)));
  }
  const ListedTest& test = *running.test;
  const bool passed = !failure;
  if (failure && !running.running_case.empty()) {
    if (failure->failure() == Failure::ASSERTION && failure->frames().empty()) {
      failure->set_failure(Failure::CRASH);
    }
    Record(running, running.running_case, *std::move(failure));
  } else if (failure && test.IsOneCase()) {
    Record(running, test.filter, *std::move(failure));
  } else if (failure && (!running.case_failed || failure->failure() != Failure::ASSERTION)) {
    // A program that prints no cases may yet have written them to its XML file.
    if (running.saw_summary && !running.saw_case && failure->failure() == Failure::ASSERTION) {
      running.case_failed = true;
      return awaiting_xml_.push_back(std::move(running));
    }
    run_.AddProblem(test.id, *std::move(failure));
    return;
  }
  if (running.saw_case && !running.saw_summary) ExpectCases(running);
  for (const auto& [name, listed] : *running.cases) {
    if (!test.IsOneCase() && Contains(name, "DISABLED_") && test.Runs(name) &&
        run_.Find(IdOf(test, name)) == nullptr) {
      Record(running, name, Disabled());
    }
  }
  if (passed) awaiting_xml_.push_back(std::move(running));
}

void CTestReport::ExpectCases(const Running& running) {
  const ListedTest& test = *running.test;
  if (running.cases == nullptr || running.cases->empty() || test.IsOneCase()) {
    return run_.Expect(test.id);
  }
  for (const auto& [name, listed] : *running.cases) {
    if (test.Runs(name) && !Contains(name, "DISABLED_")) run_.Expect(IdOf(test, name));
  }
}

// Code under test can print anything, so what a program said has to be in its XML file too.
void CTestReport::CheckAgainstXml() {
  for (const Running& running : std::exchange(awaiting_xml_, {})) {
    const ListedTest& test = *running.test;
    const std::string prefix = running.program + ' ';
    // Its listing came as XML, so its results should.
    const bool writes_xml = !running.cases->empty() && RunsItsCases(test);
    const v1::TestResult missing = FailedResult(
        Failure::TAMPERING, "the program exited with 0, but wrote no result for this test");
    for (const std::string& name : running.passed_cases) {
      const auto written = xml_results_.find(prefix + name);
      if (written == xml_results_.end() && writes_xml) Record(running, name, missing);
    }
    if (running.saw_case) continue;

    bool found = false;
    bool any_failed = false;
    for (auto written = xml_results_.lower_bound(prefix);
         written != xml_results_.end() && written->first.starts_with(prefix); ++written) {
      if (!test.Runs(CaseName(written->second))) continue;
      Record(running, CaseName(written->second), written->second.result);
      any_failed |= written->second.result.status() == TestStatus::FAILED;
      found = true;
    }
    if (running.case_failed && !any_failed) {
      run_.AddProblem(
          test.id, running.output.Explain(Failure::ASSERTION, "CTest says: Failed", run_.places()));
    } else if (!found && test.IsOneCase() &&
               (writes_xml ? running.cases->contains(test.filter) : !running.saw_summary)) {
      Record(running, test.filter, missing);
    } else if (!found && writes_xml && !running.saw_summary) {
      run_.AddProblem(test.id, missing);
    } else if (!found) {
      Record(running, "",
             writes_xml ? ResultWith(TestStatus::SKIPPED, "it ran no case")
                        : ResultWith(TestStatus::PASSED));
    }
  }
  for (const auto& [number, test] : tests_) {
    const auto written = xml_results_.find(test.name);
    const v1::TestResult* said = run_.Find(test.id);
    if (xml_results_.count(test.name) == 1 &&
        written->second.result.status() == TestStatus::FAILED && said != nullptr &&
        said->status() == TestStatus::PASSED) {
      Record(Prepare(test), "", written->second.result);
    }
  }
  xml_results_.clear();
}

}  // namespace patchvet::native
