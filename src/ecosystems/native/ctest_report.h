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

#include "ecosystems/native/ctest_roles.h"
#include "ecosystems/native/native_failures.h"
#include "runners/collector.h"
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

class CTestReport {
 public:
  // Both must outlive this object.
  CTestReport(Collector& run, const CTestRoles& roles) : run_(run), roles_(roles) {}

  void Read(std::string_view line);
  SuiteRun Finish() &&;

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
  void End(Running running, std::optional<v1::TestResult> failure);
  void CheckAgainstXml();
  void ExpectCases(const Running& running);
  void ExpectUnfinished();
  void Record(const Running& running, std::string_view gtest_case, v1::TestResult result);
  void AddStack(const ListedTest& test, v1::TestResult& result);
  bool LeftEarly(const ListedTest& test);
  void ReportBuild();

  Collector& run_;
  const CTestRoles& roles_;

  std::string interrupted_line_;
  std::optional<std::string> section_;
  std::string section_text_;
  std::string numbers_;
  std::map<uint32_t, ListedTest> tests_;
  std::map<std::string, Cases> cases_;  // By program.
  std::map<uint32_t, Running> running_;
  std::set<uint32_t> ended_;
  std::vector<Running> awaiting_xml_;
  std::map<std::string, Stack> stacks_;                // By command.
  std::multimap<std::string, JunitCase> xml_results_;  // By program and case.
  std::optional<BuildFailure> build_failure_;
  bool ctest_is_running_ = false;
  bool hides_unknown_tests_ = false;
};

}  // namespace patchvet::native
