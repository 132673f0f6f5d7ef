// Reads what patchvet_ctest.sh reports.
//
// CTest's and GoogleTest's XML files are written only at the end, so a hang or a crash would lose
// every result. Results are therefore taken from their output as it comes, and checked against
// those files afterwards.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/ctest_listing.h"
#include "ecosystems/native/ctest_roles.h"
#include "ecosystems/native/native_failures.h"
#include "runners/reports/live_run.h"

namespace patchvet {

class CTestReport {
 public:
  // All of these must outlive this object.
  CTestReport(const Workbench& bench, const RunRequest& request, const CTestRoles& roles,
              LiveRun& live);

  void Read(std::string_view line);
  SuiteRun Finish(const Limits& limits) &&;

 private:
  using Clock = std::chrono::steady_clock;
  using Cases = std::map<std::string, JunitCase>;

  struct Running {
    const ListedTest* test = nullptr;
    const Cases* cases = nullptr;  // Null unless it is a GoogleTest program, judged case by case.
    std::string program;           // That program's name.
    Clock::time_point started = Clock::now();
    bool past_preamble = false;
    TestOutput output;  // Of the running case, or else since the last one.
    std::string running_case;
    std::vector<std::string> passed_cases;
    bool saw_case = false;
    bool case_failed = false;
    bool saw_summary = false;
  };

  struct Stack {
    std::string event;
    bool reaches_main = false;
    v1::TestResult frames;
  };

  void OnEvent(std::string_view event);
  void OnSection();
  void OnStack(const std::vector<std::string_view>& fields);
  void OnCTestLine(std::string_view line);
  Running Prepare(const ListedTest& test) const;
  void OnOutput(Running& running, std::string_view line);
  void OnEnd(Running running, std::string_view status);
  void EndPlainTest(const Running& running, std::optional<v1::TestResult> failure);
  void EndGoogleTest(Running running, std::optional<v1::TestResult> failure);
  void CheckAgainstXml();
  void ExpectCases(const Running& running);
  void Record(const Running& running, std::string_view gtest_case, v1::TestResult result);
  void AddStack(const ListedTest& test, v1::TestResult& result);
  bool LeftEarly(const ListedTest& test);
  void ReportBuild();

  const Workbench& bench_;
  const RunRequest& request_;
  const CTestRoles& roles_;
  LiveRun& live_;

  std::string interrupted_line_;
  std::optional<std::string> section_;
  std::string section_text_;
  std::string numbers_;
  std::map<int, ListedTest> tests_;
  std::map<std::string, Cases> cases_;  // By program.
  std::map<int, Running> running_;
  std::set<int> ended_;
  std::vector<Running> awaiting_xml_;
  std::map<std::string, Stack> stacks_;                // By command.
  std::multimap<std::string, JunitCase> xml_results_;  // By program and case.
  std::optional<BuildFailure> build_failure_;
  bool listed_ = false;
  bool ctest_is_running_ = false;
  bool hides_unknown_tests_ = false;
};

}  // namespace patchvet
