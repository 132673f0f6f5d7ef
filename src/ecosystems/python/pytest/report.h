#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "runners/test_runner.h"

namespace patchvet {

// What patchvet_pytest.py is to do in one run: a line of JSON, and then the workspace's path.
std::string PytestOrders(const Workbench& bench, const RunRequest& request,
                         const std::vector<std::string>& changed_modules,
                         const std::vector<std::string>& barren_folders);

// Gathers the plugin's events. They come from a process that runs the patch, so they may be
// anything.
class PytestReport {
 public:
  PytestReport(const Workbench& bench, const RunRequest& request, const FileTree& patched)
      : bench_(bench), request_(request), patched_(patched) {}

  void Read(std::string_view bytes);

  // Adds what the run's ending says about the tests that did not report.
  SuiteRun Finish(v1::RunResult run, const Limits& limits) &&;

 private:
  void Handle(const nlohmann::json& event);
  void TakeResult(const nlohmann::json& event);
  void TakeReach(const nlohmann::json& event);
  void Describe(const nlohmann::json& event, v1::TestResult& result);
  void AddFrame(std::string_view path, uint32_t line, std::string_view function,
                v1::TestResult& result);
  void AddPrintedStack(std::string_view heading, v1::TestResult& result);
  void WeighPlanted();
  void BlameTheHostFor(const std::string& module);
  bool ProjectHasModule(std::string_view name) const;
  std::optional<v1::TestResult> UnreportedFailure(const Limits& limits);

  const Workbench& bench_;
  const RunRequest& request_;
  const FileTree& patched_;
  SuiteRun suite_;
  std::string pending_;
  size_t bytes_read_ = 0;
  bool unreadable_ = false;
  int sessions_ = 0;
  int finished_sessions_ = 0;
  std::string loading_;
  int running_ = -1;
  std::chrono::steady_clock::time_point running_since_;
  size_t done_ = 0;
  std::unordered_map<std::string, int> index_;
  std::unordered_map<std::string, v1::TestStatus::Value> planted_;
  std::unordered_map<std::string, std::string> sources_;
};

}  // namespace patchvet
