// Reads what the Java agent reports, or else Surefire's XML files.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/jvm/java_sources.h"
#include "runners/reports/junit.h"
#include "runners/reports/live_run.h"

namespace patchvet {

class MavenReport {
 public:
  // `planted` is the planted test's class. All references must outlive this object.
  MavenReport(const Workbench& bench, const RunRequest& request, JavaSources& sources,
              std::string planted, LiveRun& live);

  void Read(std::string_view line);

  // After the run. `written` is SandboxedProcess::WrittenFolder.
  SuiteRun Finish(int written, const Limits& limits) &&;

  bool heard_from_agent() const { return begun_ > 0; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Module {
    std::string folder;  // From the tree's root.
    bool blocked = false;
    bool planted = false;
    bool planted_ran = false;
    bool died = false;
    size_t classes = 0;
  };

  // One run of Surefire's goal.
  struct Testing {
    std::set<std::string> open_classes;
    std::map<std::string, Clock::time_point> running;
    std::map<std::string, std::string> renamed;              // Running tests whose names repeat.
    std::map<std::string, std::vector<std::string>> checks;  // Those that failed, by test.
    UniqueIds ids;
    std::string stack;
    std::optional<int> exit_code;
    bool quit = false;
  };

  std::string OwnerId(std::string_view owner) const;
  void OnTest(std::string_view event, std::string_view owner, std::string_view name);
  void OnResult(std::string_view owner, const std::string& method, v1::TestResult result);
  void OnUncaught(std::string_view method, std::string_view trace);
  void NameTestsOfUncaught();
  void NoteChecks(const std::string& id);
  void OnTested();
  void OnBroken();
  void EndModule();
  void BlameRunning(v1::TestResult death);
  void ReadXmlReports(int written);
  void ListUnreached();
  void ReportBrokenModules();
  void DescribeTests();
  size_t Total();

  const Workbench& bench_;
  const RunRequest& request_;
  JavaSources& sources_;
  const std::string planted_;
  LiveRun& live_;
  const bool changes_pom_;

  std::string text_;
  int begun_ = 0;
  int ended_ = 0;
  Module module_;
  Testing testing_;
  std::set<std::string> finished_classes_;
  std::vector<std::string> cut_short_;  // Modules whose JVM died.
  std::map<std::string, v1::TestResult> broken_;
  std::optional<v1::TestResult> last_break_;
  std::optional<size_t> total_;
};

}  // namespace patchvet
