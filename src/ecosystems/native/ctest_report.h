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

#include "ecosystems/native/native_report.h"
#include "runners/reports/junit.h"

namespace patchvet::native {

// A test that CTest is about to run, which may hold GoogleTest cases.
struct ListedTest {
  std::string name;
  std::string id;
  std::vector<std::string> command;  // Empty if its program is missing.
  std::string filter = "*";          // From --gtest_filter.
  // A property makes something other than the exit code decide, so its cases do not.
  bool judged_as_a_whole = false;

  // Whether its filter names a single case, as in a test from gtest_discover_tests.
  bool IsOneCase() const;
  bool Runs(std::string_view gtest_case) const;
};

// "Suite.Case".
std::string CaseName(const JunitCase& gtest_case);

class CTestReport final : public NativeReport {
 public:
  using NativeReport::NativeReport;

  SuiteRun Finish() && override;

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

  void OnEvent(std::string_view event) override;
  void OnSection(std::string_view kind, const std::string& name, const std::string& text) override;
  void OnLine(std::string_view line) override;
  Running Prepare(const ListedTest& test) const;
  void OnOutput(Running& running, std::string_view line);
  void OnEnd(Running running, std::string_view status);
  void End(Running running, std::optional<v1::TestResult> failure);
  void CheckAgainstXml();
  void ExpectCases(const Running& running);
  void ExpectUnfinished();
  void Record(const Running& running, std::string_view gtest_case, v1::TestResult result);
  void AddCases();

  std::string numbers_;
  std::map<uint32_t, ListedTest> tests_;
  std::map<std::string, Cases> cases_;  // By program.
  std::map<uint32_t, Running> running_;
  std::set<uint32_t> ended_;
  std::vector<Running> awaiting_xml_;
  std::map<std::string, std::set<std::string>> ids_;   // By command.
  std::multimap<std::string, JunitCase> xml_results_;  // By program and case.
  bool ctest_is_running_ = false;
};

}  // namespace patchvet::native
